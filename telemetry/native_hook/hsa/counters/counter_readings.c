/* Readings in flight: collecting them, and ending their turn however it goes. */
#include <stdlib.h>

#include "core/segment.h"
#include "counters.h"

#define PATIENCE_NS (50 * GT_MILLISECOND)
/* Past this, it was the process that stood still. */
#define LONGEST_LOOK_NS (40 * GT_MILLISECOND)
#define SHUTDOWN_WAIT_NS (200 * GT_MILLISECOND)
/* A second for kernels to end, and another since an idle poller looks no more often. */
#define SETTLING_NS (2 * GT_SECOND)

static uint64_t settled_ns;

void gt_readings_watch_level(void)
{
    if (!gt_counting())
        gt_store(&settled_ns, gt_now_ns() + SETTLING_NS);
}

void gt_readings_count_failure(struct gt_counted_device *device, bool failed)
{
    device->failures = failed ? device->failures + 1 : 0;
    gt_counters_obstacle(GT_COUNTERS_NEVER_ALONE, &device->never_alone,
                         device->failures >= GT_FAILURES_BEFORE_TELLING);
}

bool gt_readings_can_be_true(struct gt_counted_device *device)
{
    bool sees = gt_load(&gt_segment.header->state) < GT_STATE_NO_KERNELS;
    gt_counters_obstacle(GT_COUNTERS_UNSEEN_KERNELS, &device->has_unseen, !sees);
    return sees && gt_now_ns() >= gt_load(&settled_ns);
}

/* With the lock held, which it lets go of while the library works. */
static void collect(struct gt_counted_device *device)
{
    const struct gt_counter_plan *plan = device->plan;
    int64_t *unfinished = gt_signal_value(device->turns.unfinished);
    while (device->collected < device->started - gt_load_acquire(unfinished)) {
        const struct gt_counter_set *set = &plan->sets[device->collected % GT_READINGS_IN_FLIGHT];
        /* At GT_LEVEL_OFF no dispatch is offered, or even counted. */
        bool alone = gt_turns_undisturbed(&device->turns) && gt_counting() &&
                     gt_readings_can_be_true(device);
        gt_readings_count_failure(device, !alone);
        pthread_mutex_unlock(&device->lock);
        uint64_t values[GT_MAX_COUNTERS_ASKED];
        if (alone && gt_counter_set_read(plan, set, values)) {
            for (uint32_t i = 0; i < plan->count; i++)
                gt_counter_read(set->op, plan->counters[i].name, values[i]);
        } else {
            gt_lose(GT_LOSS_COUNTERS);
        }
        pthread_mutex_lock(&device->lock);
        device->collected++;
    }
}

static void lose_the_rest(struct gt_counted_device *device)
{
    for (; device->collected < device->started; device->collected++)
        gt_lose(GT_LOSS_COUNTERS);
}

static void end_turn(struct gt_counted_device *device)
{
    lose_the_rest(device);
    gt_turns_end(&device->turns);
    gt_hsa_escort_release(device - gt_counted_devices);
}

/* A stall is taken to have lasted since the last look. Over many, that is as long as they were. */
static void watch_turn(struct gt_counted_device *device)
{
    uint64_t now_ns = gt_now_ns();
    if (gt_turns_stall(&device->turns)) {
        uint64_t stall_ns = gt_min(now_ns - device->polled_ns, LONGEST_LOOK_NS);
        gt_counter_rate_stalled(&device->rate, stall_ns, now_ns);
        if ((device->stalled_ns += stall_ns) >= PATIENCE_NS)
            gt_turns_give_up(&device->turns);
    }
    if (!gt_counting())
        gt_turns_give_up(&device->turns);
    device->polled_ns = now_ns;
}

/* The lock may be this thread's own, if it exits from a signal handler. */
static bool lock_soon(struct gt_counted_device *device)
{
    struct timespec deadline = gt_a_second_from_now();
    return pthread_mutex_timedlock(&device->lock, &deadline) == 0;
}

bool gt_readings_poll(void)
{
    bool waiting = false;
    gt_readings_watch_level();
    for (struct gt_counted_device *device = gt_counted_devices;
         device < gt_counted_devices + GT_MAX_DEVICES; device++) {
        if (!gt_load(&device->tried))
            continue;
        if (!lock_soon(device)) {
            waiting = true;
            continue;
        }
        if (device->turns.holder) {
            watch_turn(device);
            collect(device);
            if (device->collected == device->started)
                end_turn(device);
            else
                waiting = true;
        }
        pthread_mutex_unlock(&device->lock);
    }
    return waiting;
}

void gt_readings_forget_queue(struct gt_traced_queue *queue)
{
    struct gt_counted_device *device = &gt_counted_devices[queue->device];
    pthread_mutex_lock(&device->lock);
    struct gt_counted_queue *counted = queue->escorted->counted;
    queue->escorted->counted = NULL;
    if (counted)
        gt_counters_obstacle(GT_COUNTERS_NO_ROOM, &counted->lacks_room,
                             counted->lacks_room && !counted->measured);
    /* One that is retired may still be running, so it is left to detach. */
    if (counted && !queue->retired) {
        if (device->turns.holder == counted) {
            collect(device);
            end_turn(device);
        }
        gt_turns_remove_queue(&device->turns, counted);
    }
    pthread_mutex_unlock(&device->lock);
}

/* What the GPU may still write to is left for the runtime to take with it. */
static void release(struct gt_counted_device *device)
{
    device->ready = false;
    gt_turns_give_up(&device->turns);
    uint64_t deadline_ns = gt_now_ns() + SHUTDOWN_WAIT_NS;
    while (!gt_turns_are_quiet(&device->turns) && gt_now_ns() < deadline_ns)
        gt_sleep_ns(GT_MILLISECOND);
    if (device->turns.holder)
        collect(device);
    lose_the_rest(device);
    if (gt_turns_are_quiet(&device->turns)) {
        gt_counter_plan_release(device->plan);
        gt_turns_destroy(&device->turns);
    }
    free(device->plan);
    device->plan = NULL;
    device->turns = (struct gt_counter_turns){0};
}

void gt_readings_detach(void)
{
    for (struct gt_counted_device *device = gt_counted_devices;
         device < gt_counted_devices + GT_MAX_DEVICES; device++) {
        pthread_mutex_lock(&device->lock);
        if (device->plan)
            release(device);
        gt_store(&device->tried, false);
        pthread_mutex_unlock(&device->lock);
    }
}

/* No poller will be left to end a wait. */
void gt_readings_leave(void)
{
    for (struct gt_counted_device *device = gt_counted_devices;
         device < gt_counted_devices + GT_MAX_DEVICES; device++) {
        if (!lock_soon(device))
            continue;
        if (device->plan) {
            gt_turns_give_up(&device->turns);
            lose_the_rest(device);
        }
        gt_store(&device->tried, true);
        device->ready = false;
        pthread_mutex_unlock(&device->lock);
    }
}
