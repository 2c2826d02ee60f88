/* A queue's timed launches and their proxy signals. */
#include <stdlib.h>

#include "queue.h"

enum {
    FEWEST_TIMERS = 1 << 10,
    MOST_TIMERS = 1 << 16,
};

GT_RARE static struct gt_timer *new_timer(struct gt_timers *timers)
{
    GT_KEEP_ERRNO;
    struct gt_timer *timer = NULL;
    if (timers->count == timers->limit || posix_memalign((void **)&timer, 64, sizeof *timer) != 0)
        return NULL;
    if (!gt_hsa_make_signal(GT_PROXY_PENDING, &timer->proxy)) {
        free(timer);
        return NULL;
    }
    timer->next = NULL;
    timers->count++;
    return timer;
}

bool gt_hsa_timers_init(struct gt_timers *timers, uint32_t queue_size)
{
    /* Enough for a full queue, and for as much again that waits for room in it. */
    timers->limit = gt_min(gt_max(2 * (uint64_t)queue_size, FEWEST_TIMERS), MOST_TIMERS);
    pthread_mutex_init(&timers->lock, NULL);
    timers->oldest = timers->newest = timers->free_until = timers->collected = new_timer(timers);
    return timers->oldest;
}

static struct gt_timer *reuse(struct gt_timers *timers)
{
    struct gt_timer *timer = timers->oldest;
    if (timer == timers->free_until)
        timers->free_until = gt_load_acquire(&timers->collected);
    if (timer == timers->free_until)
        return NULL;
    timers->oldest = timer->next;
    timer->next = NULL;
    /* The poller had it last, on another core. */
    __builtin_prefetch(timers->oldest, 1);
    __builtin_prefetch(&timers->oldest->dispatch, 1);
    return timer;
}

struct gt_timer *gt_hsa_timer_next(struct gt_traced_queue *queue)
{
    struct gt_timer *timer = reuse(&queue->timers) ?: new_timer(&queue->timers);
    if (gt_likely(timer))
        return timer;
    /* The poller is behind, perhaps for want of a core. */
    GT_KEEP_ERRNO;
    gt_hsa_timers_collect(queue);
    return reuse(&queue->timers);
}

void gt_hsa_timer_start(struct gt_traced_queue *queue, struct gt_timer *timer)
{
    if (timer->borrows)
        gt_store_release(&timer->signal->borrower, timer);
    gt_store_release(&queue->timers.newest->next, timer);
    queue->timers.newest = timer;
    gt_hsa_poller_wake();
}

/* A proxy's value. */
static int64_t state_of(const struct gt_traced_queue *queue, struct gt_timer *timer, bool give_up)
{
    const int64_t *value = &gt_hsa_signal_at(timer->proxy)->value;
    if (timer->borrows && gt_load_acquire(value) == GT_PROXY_PENDING)
        gt_hsa_signal_repay(timer, give_up || !gt_load(&queue->stamped));
    return gt_load_acquire(value);
}

static void record(struct gt_traced_queue *queue, const struct gt_timer *timer)
{
    if (gt_hsa_is_ordered(&timer->dispatch) ||
        gt_load(&queue->progress->finished) + 1 == timer->position)
        gt_queue_reached(queue->progress, timer->position);

    /* There are no stamps if the application has turned the queue's profiling off. */
    const struct gt_hsa_signal *proxy = gt_hsa_signal_at(timer->proxy);
    struct gt_hsa_dispatch_time time;
    if (!gt_load(&proxy->start_ts) || !gt_load(&proxy->end_ts) ||
        gt_hsa.amd_profiling_get_dispatch_time(queue->agent, timer->proxy, &time) !=
            GT_HSA_STATUS_SUCCESS) {
        gt_abandon(timer->op, GT_LOSS_TIMING_FAILED);
        return;
    }
    if (timer->signal && !timer->borrows)
        gt_hsa_relay_keep_time(timer, time);

    bool is_kernel = timer->op->kind == GT_OP_KERNEL;
    struct gt_record launch = {
        .queue_id = gt_load(&queue->progress->id),
        .begin_ns = time.start,
        .end_ns = time.end,
        .size = is_kernel ? gt_hsa_workgroups(&timer->dispatch) : timer->bytes,
        .launch = {.weight = timer->choice.weight,
                   .parent = timer->choice.parent,
                   .dispatch_ns = timer->dispatch_ns,
                   .group_size = is_kernel ? gt_hsa_workgroup_size(&timer->dispatch) : 0},
    };
    gt_hsa_complete(timer->op, &launch);
}

/* Here rather than at reuse, to spare the submitting thread. */
static void rearm(uint64_t proxy)
{
    struct gt_hsa_signal *signal = gt_hsa_signal_at(proxy);
    gt_store(&signal->start_ts, 0);
    gt_store(&signal->end_ts, 0);
    gt_store(&signal->value, GT_PROXY_PENDING);
}

struct gt_collection gt_hsa_timers_collect(struct gt_traced_queue *queue)
{
    struct gt_timers *timers = &queue->timers;
    struct gt_collection collection = {0};
    pthread_mutex_lock(&timers->lock);
    /* Bounded, since timers may be started as fast as they are collected. */
    for (; collection.count < timers->limit; collection.count++) {
        struct gt_timer *timer = gt_load_acquire(&timers->collected->next);
        if (!timer)
            break;
        int64_t state = state_of(queue, timer, false);
        if (state == GT_PROXY_PENDING) {
            collection.pending_position = timer->position;
            collection.pending_since_ns = timer->dispatch_ns;
            break;
        }
        if (state == GT_PROXY_ENDED)
            record(queue, timer);
        else
            gt_abandon(timer->op, GT_LOSS_TIMING_FAILED);
        rearm(timer->proxy);
        gt_store_release(&timers->collected, timer);
    }
    pthread_mutex_unlock(&timers->lock);
    return collection;
}

void gt_hsa_timers_settle(struct gt_traced_queue *queue)
{
    struct gt_timers *timers = &queue->timers;
    pthread_mutex_lock(&timers->lock);
    for (struct gt_timer *timer; (timer = gt_load_acquire(&timers->collected->next));) {
        if (state_of(queue, timer, true) == GT_PROXY_ENDED)
            record(queue, timer);
        else
            gt_abandon(timer->op, GT_LOSS_UNFINISHED);
        gt_store_release(&timers->collected, timer);
    }
    pthread_mutex_unlock(&timers->lock);
}

void gt_hsa_timers_destroy(struct gt_timers *timers)
{
    for (struct gt_timer *timer = timers->oldest, *next; timer; timer = next) {
        next = timer->next;
        gt_hsa.signal_destroy(timer->proxy);
        free(timer);
    }
}
