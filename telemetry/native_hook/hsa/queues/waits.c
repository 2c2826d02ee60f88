/* Time that the host spends waiting for the GPU. Only a signal that has been given to a GPU counts,
 * since runtimes keep threads that wait all their lives on signals of other kinds. */
#include "queue.h"

/* Beside a wait as long as this, a look at the queues costs nothing. */
#define LONG_WAIT_NS (30 * GT_MILLISECOND)

typedef __typeof__(gt_hsa.signal_wait_relaxed) wait_for_one;
typedef __typeof__(gt_hsa.amd_signal_wait_any) wait_for_several;

static wait_for_several next_wait_all;

static uint32_t device_of(const struct gt_app_signal *signal)
{
    return signal ? gt_load(&signal->device) : GT_HOST;
}

static void count_wait(uint32_t device, uint64_t begin_ns)
{
    uint64_t waited_ns = gt_now_ns() - begin_ns;
    gt_waited(device, waited_ns);
    if (waited_ns >= LONG_WAIT_NS)
        gt_hsa_poller_catch_up();
}

static int64_t wait(wait_for_one entry, uint64_t handle, uint32_t condition, int64_t value,
                    uint64_t timeout, uint32_t hint)
{
    const struct gt_app_signal *signal = gt_counting() ? gt_hsa_signal_known(handle) : NULL;
    uint64_t begin_ns = signal ? gt_now_ns() : 0;
    int64_t seen = entry(handle, condition, value, timeout, hint);
    /* Afterwards, since another thread may have submitted the work meanwhile. */
    uint32_t device = device_of(signal);
    if (device != GT_HOST)
        count_wait(device, begin_ns);
    return seen;
}

static int64_t on_signal_wait_relaxed(uint64_t handle, uint32_t condition, int64_t value,
                                      uint64_t timeout, uint32_t hint)
{
    return wait(gt_hsa.signal_wait_relaxed, handle, condition, value, timeout, hint);
}

static int64_t on_signal_wait_scacquire(uint64_t handle, uint32_t condition, int64_t value,
                                        uint64_t timeout, uint32_t hint)
{
    return wait(gt_hsa.signal_wait_scacquire, handle, condition, value, timeout, hint);
}

/* The first signal's device, if all of them have one. */
static uint32_t device_of_all(const uint64_t *handles, uint32_t count)
{
    uint32_t device = GT_HOST;
    while (handles && count-- > 0) {
        device = device_of(gt_hsa_signal_known(handles[count]));
        if (device == GT_HOST)
            break;
    }
    return device;
}

static uint32_t wait_on_several(wait_for_several entry, uint32_t count, uint64_t *handles,
                                uint32_t *conditions, int64_t *values, uint64_t timeout,
                                uint32_t hint, int64_t *seen)
{
    uint32_t device = gt_counting() ? device_of_all(handles, count) : GT_HOST;
    uint64_t begin_ns = device != GT_HOST ? gt_now_ns() : 0;
    uint32_t result = entry(count, handles, conditions, values, timeout, hint, seen);
    if (device != GT_HOST)
        count_wait(device, begin_ns);
    return result;
}

static uint32_t on_amd_signal_wait_any(uint32_t count, uint64_t *handles, uint32_t *conditions,
                                       int64_t *values, uint64_t timeout, uint32_t hint,
                                       int64_t *seen)
{
    return wait_on_several(gt_hsa.amd_signal_wait_any, count, handles, conditions, values, timeout,
                           hint, seen);
}

static uint32_t on_amd_signal_wait_all(uint32_t count, uint64_t *handles, uint32_t *conditions,
                                       int64_t *values, uint64_t timeout, uint32_t hint,
                                       int64_t *seen)
{
    return wait_on_several(next_wait_all, count, handles, conditions, values, timeout, hint, seen);
}

void gt_hsa_attach_waits(struct gt_hsa_table *amd)
{
    GT_HSA_REPLACE(signal_wait_relaxed);
    GT_HSA_REPLACE(signal_wait_scacquire);
    GT_HSA_REPLACE(amd_signal_wait_any);
    next_wait_all = gt_hsa_replace_newer(amd, GT_HSA_WAIT_ALL_STEP, GT_HSA_WAIT_ALL_INDEX,
                                         on_amd_signal_wait_all);
}
