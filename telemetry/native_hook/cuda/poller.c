#include "poller.h"

#include <stdlib.h>

#include "faults.h"
#include "probes.h"
#include "ticker.h"

/* How long a look waits for the clock's probe. The last has no next time to leave it to. */
#define PATIENCE_NS (100 * GT_MICROSECOND)
#define LAST_PATIENCE_NS (10 * GT_MILLISECOND)
/* Most launches have ended by this age, and so cost no second query. */
#define YOUNG_NS (80 * GT_MILLISECOND)
/* Likewise for those at the back of a deep queue. */
#define YOUNG_IN_LINE_NS (400 * GT_MILLISECOND)

static uint64_t passes;
static bool stopped, probes_wanted;

/* Returns the first of all the pool's timers, oldest first, and leaves it with none. */
static struct gt_timer *take_timers(struct gt_timer_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct gt_timer *submitted = pool->submitted.first;
    pool->submitted.first = NULL;
    pthread_mutex_unlock(&pool->lock);
    struct gt_timer_list running = pool->running;
    pool->running.first = NULL;
    if (running.first)
        running.last->next = submitted;
    return running.first ?: submitted;
}

/* With all before it ended, a launch that has not begun is waiting for some other work. It is then
 * neither running nor stuck. */
static enum gt_timer_state find_state(const struct gt_timer *timer)
{
    struct gt_stream_mark mark = timer->mark;
    const struct gt_watch *watch = &mark.stream->watch;
    if (gt_load(&watch->timer_position) == mark.position &&
        gt_load(&watch->timer) == GT_TIMER_RUNNING)
        return GT_TIMER_RUNNING;
    bool is_next = gt_load(&mark.stream->queue->finished) + 1 >= mark.position;
    if (gt_now_ns() - timer->record.launch.dispatch_ns <= (is_next ? YOUNG_NS : YOUNG_IN_LINE_NS))
        return GT_TIMER_NONE;
    enum gt_timer_state state = is_next ? GT_TIMER_WAITING : GT_TIMER_QUEUED;
    if (gt_driver.cuEventQuery(timer->begin) == CUDA_SUCCESS) {
        state = GT_TIMER_RUNNING;
        gt_mark_reached((struct gt_stream_mark){mark.stream, mark.generation, mark.position - 1});
    }
    gt_mark_timer(mark, state, timer->op);
    return state;
}

static void show_unfinished(struct gt_timer *timer)
{
    if (find_state(timer) == GT_TIMER_WAITING) {
        timer->since_ns = gt_now_ns();
        gt_mark_waiting_since(timer->mark, 0);
        return;
    }
    /* An older launch may be CUPTI's. */
    uint64_t shown_ns = gt_load(&timer->mark.stream->queue->oldest_ns);
    if (!shown_ns || timer->since_ns < shown_ns)
        gt_mark_waiting_since(timer->mark, timer->since_ns);
}

/* Returns false if the timer must be looked at again. */
static bool settle(struct gt_timer *timer, bool clock_ready, uint64_t pass)
{
    /* A stream runs in order, so there is no asking after the rest once one is unfinished. */
    struct gt_stream *stream = timer->mark.stream;
    bool stream_alive = gt_load(&stream->generation) == timer->mark.generation;
    if (stream_alive && stream->unfinished_in_pass == pass)
        return false;
    CUresult result = gt_driver.cuEventQuery(timer->end);
    if (result == CUDA_ERROR_NOT_READY) {
        if (stream_alive)
            stream->unfinished_in_pass = pass;
        show_unfinished(timer);
        return false;
    }
    gt_mark_waiting_since(timer->mark, 0);
    if (result == CUDA_SUCCESS) {
        gt_mark_reached(timer->mark);
        if (!clock_ready)
            return false;
    } else {
        gt_mark_timer(timer->mark, GT_TIMER_NONE, timer->op);
        gt_notice_error(timer->pool->context, result, NULL);
    }
    if (result == CUDA_SUCCESS && gt_read_clock(&timer->pool->clock, timer))
        gt_complete(timer->op, &timer->record);
    else
        gt_abandon(timer->op, GT_LOSS_TIMING_FAILED);
    return true;
}

/* Needs the context's `polling`. Returns whether any timer is still running. */
static bool look(struct gt_context *context, uint64_t patience_ns)
{
    struct gt_timer_pool *pool = gt_load_acquire(&context->timers);
    struct gt_timer *timer = pool ? take_timers(pool) : NULL;
    if (!timer)
        return false;
    uint64_t pass = gt_add(&passes, 1) + 1;
    struct gt_visit visit = gt_enter(context->handle);
    bool clock_ready = gt_refresh_clock(&pool->clock, patience_ns);
    for (struct gt_timer *next; timer; timer = next) {
        next = timer->next;
        if (settle(timer, clock_ready, pass))
            gt_return_timer(timer);
        else
            gt_append_timer(&pool->running, timer);
    }
    gt_leave(visit);
    return pool->running.first != NULL;
}

static bool tick(void)
{
    bool running = false, probes = gt_exchange(&probes_wanted, false);
    for (struct gt_context *context = gt_all_contexts(); context; context = context->next) {
        if (pthread_mutex_trylock(&context->polling) != 0) {
            running = true;
            continue;
        }
        running |= !gt_load(&stopped) && look(context, PATIENCE_NS);
        if (probes && !gt_load(&stopped))
            gt_probe_streams(context);
        pthread_mutex_unlock(&context->polling);
    }
    return running;
}

static struct gt_ticker poller = {
    .name = "gputap-events",
    .period_ns = 10 * GT_MILLISECOND,
    .tick = tick,
};

/* Registered after the runtime's and the driver's own exit handlers, so it runs before them. */
static void stop(void)
{
    if (!gt_owns_segment())
        return;
    /* A thread that is stuck in the driver must not keep the program from ending. */
    struct timespec deadline = gt_a_second_from_now();
    gt_store(&stopped, true);
    gt_watch_stop();
    for (struct gt_context *context = gt_all_contexts(); context; context = context->next) {
        if (pthread_mutex_timedlock(&context->polling, &deadline) == 0) {
            look(context, LAST_PATIENCE_NS);
            pthread_mutex_unlock(&context->polling);
        }
    }
    gt_gates_stop();
}

bool gt_poller_start(void)
{
    return atexit(stop) == 0 && gt_ticker_start(&poller);
}

void gt_poller_submit(struct gt_timer *timer)
{
    struct gt_timer_pool *pool = timer->pool;
    timer->since_ns = timer->record.launch.dispatch_ns;
    pthread_mutex_lock(&pool->lock);
    gt_append_timer(&pool->submitted, timer);
    pthread_mutex_unlock(&pool->lock);
    gt_ticker_wake(&poller);
}

void gt_poller_ask_for_probes(void)
{
    gt_store(&probes_wanted, true);
    gt_ticker_wake(&poller);
}

void gt_poller_pause(struct gt_context *context, bool likely_to_end)
{
    pthread_mutex_lock(&context->polling);
    if (likely_to_end && !gt_load(&stopped))
        look(context, LAST_PATIENCE_NS);
}

void gt_poller_forget(struct gt_context *context)
{
    struct gt_timer_pool *pool =
        gt_exchange(&context->timers, NULL) ?: gt_exchange(&context->unready_timers, NULL);
    gt_store(&context->retry_timers_ns, 0);
    if (!pool)
        return;
    for (struct gt_timer *timer = take_timers(pool), *next; timer; timer = next) {
        next = timer->next;
        gt_abandon(timer->op, GT_LOSS_UNFINISHED);
        gt_return_timer(timer);
    }
    gt_free_timer_pool(pool);
}

void gt_poller_resume(struct gt_context *context)
{
    pthread_mutex_unlock(&context->polling);
}
