#include "timing.h"

#include "capture.h"
#include "core/map.h"
#include "poller.h"

/* Each stall costs the program milliseconds. This many in a row are no accident. */
enum {
    MAX_STALLS_OF_AN_OP = 3,
    MAX_STALLS_OF_A_CONTEXT = 12,
};

/* What a sample costs besides the launching thread's calls. On an H200, a gate and two events take
 * the device 6 us. The rest is for the poller's calls, which contend for the driver's lock. */
#define UNSEEN_COST_NS (10 * GT_MICROSECOND)
#define POOL_RETRY_NS (250 * GT_MILLISECOND)

static struct gt_map stalls;
static bool given_up;

static void give_up(const char *reason)
{
    if (!gt_exchange(&given_up, true))
        gt_degrade(GT_STATE_UNTIMED, reason);
}

static void start_threads(void)
{
    if (gt_launches_block())
        give_up("launches cannot be timed while CUDA_LAUNCH_BLOCKING is set");
    else if (!gt_gates_start() || !gt_poller_start())
        give_up("the threads that time launches could not be started");
}

/* Making a pool can wait for the device, so other threads go untimed rather than wait for it. */
static struct gt_timer_pool *pool_of(struct gt_context *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct gt_timer_pool *pool = gt_load_acquire(&context->timers);
    if (gt_likely(pool))
        return pool;
    pthread_once(&once, start_threads);
    if (gt_load(&given_up) || gt_exchange(&context->making_timers, true))
        return NULL;
    if (!gt_load(&context->timers) && gt_now_ns() >= gt_load(&context->retry_timers_ns)) {
        enum gt_pool_outcome outcome = gt_make_timer_pool(context);
        if (outcome == GT_POOL_NOT_YET)
            gt_store(&context->retry_timers_ns, gt_now_ns() + POOL_RETRY_NS);
        else if (outcome == GT_POOL_REFUSED)
            give_up("the CUDA driver refused the stream memory operations that timing needs");
    }
    gt_store_release(&context->making_timers, false);
    return gt_load_acquire(&context->timers);
}

/* Many graphs can share an op, and their first launches say nothing about their later ones. */
static uint64_t stall_key(const struct gt_op *op, bool first_of_graph)
{
    return (uintptr_t)op | first_of_graph;
}

static uintptr_t stalls_of(uint64_t key)
{
    return (uintptr_t)gt_map_get(&stalls, key);
}

static void note_stalls(const struct gt_timer *timer, bool stalled)
{
    uint64_t key = stall_key(timer->op, timer->first_of_graph);
    uintptr_t earlier = stalls_of(key);
    if (!stalled) {
        gt_store(&timer->pool->stalls_in_a_row, 0);
        if (earlier)
            gt_map_remove(&stalls, key);
        return;
    }
    gt_map_put(&stalls, key, (void *)(earlier + 1));
    /* Anything may be slow the first time, and a warm-up is nothing but first times. */
    if (earlier && !timer->first_of_graph &&
        gt_add(&timer->pool->stalls_in_a_row, 1) + 1 >= MAX_STALLS_OF_A_CONTEXT)
        give_up("launches block, as under a debugger or a profiler, so they cannot be timed");
}

/* A sample that is set aside loses nothing, since its launch is estimated like the rest. */
static void set_aside(struct gt_op *op, enum gt_loss cause)
{
    if (gt_load(&gt_current_level) == GT_LEVEL_FULL)
        gt_abandon(op, cause);
    else
        gt_withdraw(op);
}

/* Settles the promise if it returns NULL. */
static struct gt_timer *timer_for(const struct gt_launch *launch, CUstream handle)
{
    struct gt_op *op = launch->op;
    struct gt_context *context = launch->stream->context;
    /* The driver is asked, in case the capture began in some way that we do not wrap. */
    bool safe = !gt_load(&given_up) &&
                stalls_of(stall_key(op, launch->first_of_graph)) < MAX_STALLS_OF_AN_OP &&
                !gt_is_capturing(handle);
    struct gt_timer_pool *pool = safe ? pool_of(context) : NULL;
    struct gt_timer *timer = NULL;
    uint32_t calls_entered;
    if (!safe || gt_load(&given_up))
        gt_withdraw(op);
    else if (!pool && !gt_load(&context->retry_timers_ns))
        set_aside(op, GT_LOSS_NO_TIMER);
    else if (!gt_is_alone(&launch->stream->turns, &calls_entered))
        set_aside(op, GT_LOSS_TIMING_FAILED);
    else if (!pool || !(timer = gt_take_timer(pool)))
        gt_abandon(op, GT_LOSS_NO_TIMER);
    else
        timer->calls_entered = calls_entered;
    return timer;
}

struct gt_timer *gt_timing_begin(const struct gt_launch *launch, CUstream handle,
                                 struct gt_choice choice)
{
    struct gt_timer *timer = timer_for(launch, handle);
    if (!timer)
        return NULL;
    struct gt_stream *stream = launch->stream;
    timer->op = launch->op;
    timer->first_of_graph = launch->first_of_graph;
    timer->mark = gt_mark(stream);
    timer->record = (struct gt_record){
        .queue_id = gt_load(&stream->queue->id),
        .launch = {.weight = choice.weight, .parent = choice.parent, .dispatch_ns = gt_now_ns()},
    };
    if (gt_timer_start(timer, handle)) {
        timer->started_ns = gt_now_ns();
        return timer;
    }
    gt_withdraw(launch->op);
    gt_return_timer(timer);
    return NULL;
}

void gt_timing_end(struct gt_timer *timer, uint64_t position, uint64_t size, uint32_t group_size)
{
    uint64_t launching_ns = gt_now_ns() - timer->started_ns;
    enum gt_bracket bracket = gt_timer_stop(timer);
    /* At full, the driver's code is in the cache, as it never is for a sample. */
    if (gt_load(&gt_current_level) == GT_LEVEL_LIGHT)
        gt_sampler_charge(timer->opened_ns - timer->record.launch.dispatch_ns - launching_ns +
                          UNSEEN_COST_NS);
    note_stalls(timer, bracket == GT_BRACKET_STALLED);
    /* If another thread used the stream meanwhile, its work may lie between the events too. */
    if (bracket != GT_BRACKET_TIGHT ||
        gt_calls_entered(&timer->mark.stream->turns) != timer->calls_entered) {
        if (bracket == GT_BRACKET_FAILED)
            gt_abandon(timer->op, GT_LOSS_TIMING_FAILED);
        else
            set_aside(timer->op, GT_LOSS_TIMING_FAILED);
        gt_return_timer(timer);
        return;
    }
    timer->mark.position = position;
    timer->record.size = size;
    timer->record.launch.group_size = group_size;
    gt_poller_submit(timer);
}

void gt_timing_cancel(struct gt_timer *timer)
{
    gt_gate_open(&timer->gate);
    gt_withdraw(timer->op);
    gt_return_timer(timer);
}
