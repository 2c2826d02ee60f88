/* The runtime stamps copies only while one switch, for the whole process, is on. We hold it on
 * while we time copies, and the application sees what it would if the switch were its alone. */
#include "copies.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool held, ever_held;
static bool wanted, ever_wanted; /* By the application. */

bool gt_copy_profiling_hold(void)
{
    if (gt_likely(gt_load(&held)))
        return true;
    pthread_mutex_lock(&lock);
    gt_store(&ever_held, true);
    bool on = gt_hsa.amd_profiling_async_copy_enable(true) == GT_HSA_STATUS_SUCCESS;
    gt_store(&held, on);
    pthread_mutex_unlock(&lock);
    return on;
}

void gt_copy_profiling_release(void)
{
    pthread_mutex_lock(&lock);
    /* A tool between us and the runtime may have turned it on, and there is no way to ask. */
    if (held && !wanted && !gt_hsa_other_tool.copies)
        gt_hsa.amd_profiling_async_copy_enable(false);
    gt_store(&held, false);
    pthread_mutex_unlock(&lock);
}

static gt_hsa_status on_amd_profiling_async_copy_enable(bool enable)
{
    if (!gt_active())
        return gt_hsa.amd_profiling_async_copy_enable(enable);
    pthread_mutex_lock(&lock);
    gt_hsa_status status = gt_hsa.amd_profiling_async_copy_enable(enable || held);
    if (status == GT_HSA_STATUS_SUCCESS) {
        wanted = enable;
        gt_store(&ever_wanted, ever_wanted || enable);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static gt_hsa_status on_amd_profiling_get_async_copy_time(uint64_t signal,
                                                          struct gt_hsa_copy_time *result)
{
    if (!gt_active() || !gt_load(&ever_held) || !signal || !result)
        return gt_hsa.amd_profiling_get_async_copy_time(signal, result);
    struct gt_hsa_copy_time time;
    gt_hsa_status status = gt_copy_signal_kept_time(signal, &time)
                               ? GT_HSA_STATUS_SUCCESS
                               : gt_hsa.amd_profiling_get_async_copy_time(signal, &time);
    if (status != GT_HSA_STATUS_SUCCESS)
        return status;
    if (!gt_load(&ever_wanted) && !gt_hsa_other_tool.copies)
        return GT_HSA_STATUS_ERROR;
    *result = time;
    return status;
}

void gt_copy_profiling_attach(void)
{
    ever_held = wanted = ever_wanted = false;
    GT_HSA_REPLACE(amd_profiling_async_copy_enable);
    GT_HSA_REPLACE(amd_profiling_get_async_copy_time);
}
