/* The timed copies in flight. */
#include "copies.h"

pthread_mutex_t gt_copy_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_copy_timer *in_place, *by_proxy; /* Newest first. */
static bool dma_left_no_stamps, exiting;

static uint64_t dma_stamp_of(uint64_t handle)
{
    return gt_load_acquire(&((struct gt_hsa_shared_signal *)handle)->sdma_end_ts);
}

static int64_t value_of(uint64_t handle)
{
    return gt_load_acquire(&gt_hsa_signal_at(handle)->value);
}

void gt_copy_timers_settle(struct gt_copy_signal *signal, bool leaving)
{
    struct gt_copy_timer *timer = signal->in_place;
    if (!timer)
        return;
    bool accepted = timer->state == GT_COPY_ACCEPTED;
    bool ended = accepted && value_of(signal->handle) < 1;
    uint64_t stamp = dma_stamp_of(signal->handle);
    if (accepted && stamp && stamp != timer->earlier_stamp)
        gt_copy_timer_record(timer, signal->handle);
    else if (ended)
        dma_left_no_stamps = true;
    else if (!leaving)
        return;
    timer->signal = NULL;
    signal->in_place = NULL;
}

/* Each of these returns whether the timer is finished with. */
static bool check_in_place(struct gt_copy_timer *timer)
{
    if (timer->signal)
        gt_copy_timers_settle(timer->signal, timer->state == GT_COPY_REFUSED);
    if (timer->signal || timer->state == GT_COPY_SUBMITTING)
        return false;
    if (timer->op)
        gt_copy_timer_abandon(timer, GT_LOSS_TIMING_FAILED);
    return true;
}

static bool check_by_proxy(struct gt_copy_timer *timer)
{
    bool ended = timer->state == GT_COPY_ACCEPTED && value_of(timer->proxy) < 1;
    if (!ended && timer->state != GT_COPY_REFUSED)
        return false;
    struct gt_hsa_copy_time time = {0};
    if (ended)
        time = gt_copy_timer_record(timer, timer->proxy);
    struct gt_copy_signal *signal = timer->signal;
    if (!signal)
        return true;
    if (time.end > signal->time.end)
        signal->time = time;
    if (ended)
        gt_copy_forward(signal->handle);
    signal->unforwarded--;
    return true;
}

static void sweep(struct gt_copy_timer **link, bool (*check)(struct gt_copy_timer *))
{
    for (struct gt_copy_timer *timer; (timer = *link);) {
        if (check(timer)) {
            *link = timer->next;
            gt_copy_timer_give_back(timer);
        } else {
            link = &timer->next;
        }
    }
}

void gt_copy_timers_forward(void)
{
    if (!by_proxy)
        return;
    sweep(&by_proxy, check_by_proxy);
    if (!by_proxy)
        gt_copy_forwarding_end();
}

void gt_copy_timers_disown(struct gt_copy_signal *signal)
{
    for (struct gt_copy_timer *timer = by_proxy; signal->unforwarded; timer = timer->next) {
        if (timer->signal == signal) {
            timer->signal = NULL;
            signal->unforwarded--;
        }
    }
}

enum gt_copy_activity gt_copy_timers_collect(bool all)
{
    GT_KEEP_ERRNO;
    pthread_mutex_lock(&gt_copy_lock);
    gt_copy_timers_forward();
    if (all)
        sweep(&in_place, check_in_place);
    enum gt_copy_activity activity = by_proxy   ? GT_COPIES_FORWARDING
                                     : in_place ? GT_COPIES_IN_PLACE
                                                : GT_COPIES_IDLE;
    if (activity == GT_COPIES_IDLE && !exiting && gt_load(&gt_current_level) != GT_LEVEL_FULL)
        gt_copy_profiling_release();
    pthread_mutex_unlock(&gt_copy_lock);
    return activity;
}

static struct gt_copy_timer *take(bool with_proxy)
{
    static uint64_t swept_ns;
    struct gt_copy_timer *timer = gt_copy_timer_take(with_proxy);
    if (timer || gt_now_ns() - swept_ns < GT_MILLISECOND)
        return timer;
    /* The thread may be behind, for want of a core. */
    gt_copy_timers_forward();
    sweep(&in_place, check_in_place);
    swept_ns = gt_now_ns();
    return gt_copy_timer_take(with_proxy);
}

/* Returns the list that the timer has joined, or NULL. */
static struct gt_copy_timer **start(struct gt_copy *copy, uint32_t parent)
{
    struct gt_copy_signal *signal = gt_copy_signal_follow(copy->signal);
    if (!signal || !gt_copy_thread_start() || !gt_copy_profiling_hold())
        return NULL;
    gt_copy_timers_settle(signal, false);
    bool proxied = !copy->by_dma || dma_left_no_stamps || signal->in_place || signal->unforwarded ||
                   value_of(copy->signal) != 1;
    struct gt_copy_timer *timer = take(proxied);
    if (!timer)
        return NULL;
    struct gt_copy_timer **list = proxied ? &by_proxy : &in_place;
    *timer = (struct gt_copy_timer){
        .next = *list,
        .signal = signal,
        .op = copy->op,
        .proxy = timer->proxy,
        .bytes = copy->bytes,
        .dispatch_ns = gt_now_ns(),
        .parent = parent,
        .earlier_stamp = dma_stamp_of(signal->handle),
    };
    *list = copy->timer = timer;
    if (proxied) {
        gt_copy_forwarding_begin();
        signal->unforwarded++;
        copy->signal = timer->proxy;
    } else {
        signal->in_place = timer;
        signal->time = (struct gt_hsa_copy_time){0};
    }
    return list;
}

void gt_copy_timer_start(struct gt_copy *copy)
{
    GT_KEEP_ERRNO;
    struct gt_choice choice = gt_choose(copy->op);
    pthread_mutex_lock(&gt_copy_lock);
    /* Any other weight shows that the level has just changed. */
    bool wanted = choice.weight == 1 && !exiting;
    struct gt_copy_timer **list = wanted ? start(copy, choice.parent) : NULL;
    pthread_mutex_unlock(&gt_copy_lock);
    if (list)
        gt_copy_thread_wake(list == &by_proxy ? GT_COPIES_FORWARDING : GT_COPIES_IN_PLACE);
    else if (choice.weight)
        gt_withdraw(copy->op);
    copy->lost = wanted && !list;
}

void gt_copy_timer_submitted(struct gt_copy_timer *timer, bool accepted)
{
    pthread_mutex_lock(&gt_copy_lock);
    timer->state = accepted ? GT_COPY_ACCEPTED : GT_COPY_REFUSED;
    if (!accepted) {
        gt_withdraw(timer->op);
        timer->op = NULL;
    }
    pthread_mutex_unlock(&gt_copy_lock);
    if (!accepted)
        gt_copy_timers_collect(true);
}

void gt_copy_timers_stop(void)
{
    exiting = true;
}

static void abandon_all(struct gt_copy_timer **list)
{
    for (; *list; *list = (*list)->next) {
        if ((*list)->op)
            gt_copy_timer_abandon(*list, GT_LOSS_UNFINISHED);
    }
}

void gt_copy_timers_detach(void)
{
    gt_copy_timers_collect(true);
    pthread_mutex_lock(&gt_copy_lock);
    abandon_all(&in_place);
    abandon_all(&by_proxy);
    gt_copy_pool_clear();
    gt_copy_signals_clear();
    gt_copy_profiling_release();
    pthread_mutex_unlock(&gt_copy_lock);
}
