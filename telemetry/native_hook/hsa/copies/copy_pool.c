/* The timers of asynchronous copies, their proxy signals, and their records. */
#include "copies.h"

enum {
    TIMERS = 1 << 13,
};

/* The last given back is the first taken, so only as many are touched as were in flight at once. */
static struct gt_copy_timer timers[TIMERS], *idle;
static size_t touched;

struct gt_copy_timer *gt_copy_timer_take(bool with_proxy)
{
    if (!idle && touched < TIMERS)
        idle = &timers[touched++];
    struct gt_copy_timer *timer = idle;
    if (!timer)
        return NULL;
    if (with_proxy && !timer->proxy && !gt_hsa_make_signal(1, &timer->proxy))
        return NULL;
    idle = timer->next;
    if (with_proxy) {
        gt_hsa_signal_at(timer->proxy)->start_ts = gt_hsa_signal_at(timer->proxy)->end_ts = 0;
        ((struct gt_hsa_shared_signal *)timer->proxy)->sdma_end_ts = 0;
        gt_store_release(&gt_hsa_signal_at(timer->proxy)->value, 1);
    }
    return timer;
}

void gt_copy_timer_give_back(struct gt_copy_timer *timer)
{
    timer->next = idle;
    idle = timer;
}

void gt_copy_timer_abandon(struct gt_copy_timer *timer, enum gt_loss cause)
{
    gt_abandon(timer->op, cause);
    timer->op = NULL;
}

struct gt_hsa_copy_time gt_copy_timer_record(struct gt_copy_timer *timer, uint64_t signal)
{
    struct gt_hsa_copy_time time;
    if (gt_hsa.amd_profiling_get_async_copy_time(signal, &time) != GT_HSA_STATUS_SUCCESS)
        time = (struct gt_hsa_copy_time){0};
    struct gt_record record = {
        .begin_ns = time.start,
        .end_ns = time.end,
        .size = timer->bytes,
        .launch = {.weight = 1, .parent = timer->parent, .dispatch_ns = timer->dispatch_ns},
    };
    gt_hsa_complete(timer->op, &record);
    timer->op = NULL;
    return time;
}

/* A GPU may yet write to the proxies of timers in use, so those go with the runtime's memory. */
void gt_copy_pool_clear(void)
{
    for (; idle; idle = idle->next) {
        if (idle->proxy)
            gt_hsa.signal_destroy(idle->proxy);
    }
    while (touched)
        timers[--touched] = (struct gt_copy_timer){0};
}
