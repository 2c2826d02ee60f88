#include "watch.h"

#include "core/flight.h"
#include "poller.h"
#include "probes.h"

/* Less than this is ordinary work. */
#define STANDSTILL_NS (500 * GT_MILLISECOND)
#define PROBE_PERIOD_NS GT_SECOND
/* A probe's answer stands until a few have been missed, as during a capture. */
#define ANSWER_LIFE_NS (5 * GT_SECOND)

/* How well a stream is known to be held up by its own work. One that merely waits for another
 * shows the weaker signs too, so those count only while the rest of the process is as still. */
enum sign {
    NONE,
    BUSY,
    TIMED,
    OWN,
};

struct round {
    uint64_t elapsed_ns;
    bool any_given_work, any_finished, any_probe_due;
    uint32_t still_streams;
};

/* Over all streams. */
static uint64_t nothing_given_ns, nothing_finished_ns;
static bool stopped;

void gt_watch_withdraw(struct gt_stream *stream)
{
    struct gt_watch *watch = &stream->watch;
    watch->still_ns = 0;
    if (!watch->shown)
        return;
    gt_queue_stands_still(stream->queue, 0, 0);
    gt_queue_suspect(stream->queue, NULL, 0);
    if (gt_load(&stream->queue->oldest_ns) == watch->shown_oldest_ns)
        gt_queue_waiting_since(stream->queue, 0);
    watch->shown = false;
    watch->shown_oldest_ns = 0;
}

static enum gt_timer_state timer_of(const struct gt_watch *watch)
{
    return watch->timer_position > watch->finished ? watch->timer : GT_TIMER_NONE;
}

static enum sign sign_of(const struct gt_stream *stream)
{
    const struct gt_watch *watch = &stream->watch;
    uint64_t oldest_ns = gt_load(&stream->queue->oldest_ns);
    if (gt_launches_block())
        return gt_in_a_call(&stream->turns) && watch->quiet_ns ? OWN : NONE;
    if (gt_queue_position(stream->queue) <= watch->finished || timer_of(watch) == GT_TIMER_WAITING)
        return NONE;
    if (timer_of(watch) == GT_TIMER_RUNNING || gt_load(&watch->awaited) > watch->finished)
        return OWN;
    if (oldest_ns && oldest_ns != watch->shown_oldest_ns)
        return TIMED;
    bool found_busy = watch->busy_position > watch->finished &&
                      (watch->since_probe_ns < ANSWER_LIFE_NS || gt_is_being_probed(stream));
    bool context_awaited = stream->wait_ticket && stream->wait_position > watch->finished;
    return found_busy || context_awaited || gt_in_a_call(&stream->turns) ? BUSY : NONE;
}

static void compare(struct gt_stream *stream, void *argument)
{
    struct round *round = argument;
    struct gt_watch *watch = &stream->watch;
    uint64_t entered = gt_calls_entered(&stream->turns),
             finished = gt_load(&stream->queue->finished);
    bool given_work = entered != watch->entered, moved = finished != watch->finished;
    watch->entered = entered;
    watch->finished = finished;
    watch->quiet_ns = given_work ? 0 : watch->quiet_ns + round->elapsed_ns;
    watch->since_probe_ns += round->elapsed_ns;
    if (moved)
        gt_watch_withdraw(stream);
    round->any_given_work |= given_work;
    round->any_finished |= moved;
}

static void judge(struct gt_stream *stream, void *argument)
{
    struct round *round = argument;
    struct gt_watch *watch = &stream->watch;
    /* At level off, what keeps a stream busy is not what we have counted. */
    bool followed = gt_counting() && gt_load(&stream->queue->id);
    enum sign sign = followed ? sign_of(stream) : NONE;
    uint64_t still_ns = sign == NONE ? 0 : watch->still_ns + round->elapsed_ns;
    if (sign <= TIMED)
        still_ns = gt_min(still_ns, nothing_finished_ns);
    if (sign <= BUSY)
        still_ns = gt_min(still_ns, nothing_given_ns);
    if (still_ns < STANDSTILL_NS)
        gt_watch_withdraw(stream);
    watch->still_ns = still_ns;
    watch->is_own = sign == OWN;
    round->still_streams += still_ns > 0;

    watch->probe_due = followed && watch->handle && sign <= BUSY &&
                       timer_of(watch) == GT_TIMER_NONE && !gt_in_a_call(&stream->turns) &&
                       gt_queue_position(stream->queue) > watch->finished &&
                       watch->quiet_ns >= STANDSTILL_NS && watch->since_probe_ns >= PROBE_PERIOD_NS;
    round->any_probe_due |= watch->probe_due;
}

static struct gt_lineup suspects_of(const struct gt_stream *stream, bool others_are_still)
{
    const struct gt_watch *watch = &stream->watch;
    enum gt_timer_state timer = timer_of(watch);
    struct gt_lineup suspects = {0};
    if (gt_launches_block())
        return suspects; /* The launch that hangs is yet to be counted. */
    if (timer == GT_TIMER_RUNNING)
        return (struct gt_lineup){.launches = 1, .count = 1, .ops = {watch->timer_op}};
    gt_lineup_add_launches(&suspects, stream->queue, watch->finished,
                           timer ? watch->timer_position : UINT64_MAX);
    if (timer)
        gt_lineup_add(&suspects, watch->timer_op); /* The queue may have forgotten it. */
    /* All of them may have ended, and left the stream waiting for one of the others. */
    suspects.has_others |= others_are_still;
    return suspects;
}

static void show(struct gt_stream *stream, void *argument)
{
    const struct round *round = argument;
    struct gt_watch *watch = &stream->watch;
    if (watch->still_ns < STANDSTILL_NS)
        return;
    struct gt_lineup suspects = suspects_of(stream, round->still_streams > 1);
    if (!gt_load(&stream->queue->oldest_ns)) {
        watch->shown_oldest_ns = gt_now_ns() - watch->still_ns;
        gt_queue_waiting_since(stream->queue, watch->shown_oldest_ns);
    }
    /* A queue tells that there are others by a count beyond its slots, which must then be full. */
    bool overflows = suspects.count && suspects.has_others;
    for (uint32_t i = suspects.count; i < GT_SUSPECTS; i++)
        suspects.ops[i] = suspects.ops[0];
    gt_queue_suspect(stream->queue, suspects.ops, overflows ? GT_SUSPECTS + 1 : suspects.count);
    gt_queue_stands_still(stream->queue, watch->still_ns, suspects.launches);
    watch->shown = true;
}

static void look(uint64_t elapsed_ns)
{
    if (gt_load(&stopped))
        return;
    struct round round = {.elapsed_ns = gt_min(elapsed_ns, GT_LONGEST_LOOK_NS)};
    gt_each_working_stream(compare, &round);
    nothing_given_ns = round.any_given_work ? 0 : nothing_given_ns + round.elapsed_ns;
    nothing_finished_ns = round.any_finished ? 0 : nothing_finished_ns + round.elapsed_ns;
    gt_each_working_stream(judge, &round);
    if (round.still_streams)
        gt_each_working_stream(show, &round);
    if (round.any_probe_due)
        gt_poller_ask_for_probes();
}

void gt_watch_start(void)
{
    gt_on_beat(look);
}

void gt_watch_stop(void)
{
    gt_store(&stopped, true);
}
