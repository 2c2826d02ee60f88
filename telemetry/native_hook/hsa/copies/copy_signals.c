/* The application's signals that timed copies were given, until they go to other use. */
#include <stdlib.h>

#include "copies.h"
#include "hsa/queues/signals.h"

static struct gt_map signals;

/* Any other may be no signal, or be set by another process, or be destroyed behind our back. */
bool gt_copy_signal_is_plain(uint64_t handle)
{
    return gt_hsa_signal_known(handle) &&
           ((struct gt_hsa_shared_signal *)handle)->id == GT_HSA_SHARED_SIGNAL_ID;
}

struct gt_copy_signal *gt_copy_signal_follow(uint64_t handle)
{
    struct gt_copy_signal *signal = gt_map_get(&signals, handle);
    if (!signal && (signal = calloc(1, sizeof *signal))) {
        signal->handle = handle;
        if (!gt_map_put(&signals, handle, signal)) {
            free(signal);
            return NULL;
        }
    }
    return signal;
}

/* Takes the lock, unless the signal is unknown: that is all that most calls cost. */
static struct gt_copy_signal *lock_signal(uint64_t handle)
{
    if (gt_likely(!gt_map_get(&signals, handle)))
        return NULL;
    pthread_mutex_lock(&gt_copy_lock);
    struct gt_copy_signal *signal = gt_map_get(&signals, handle);
    if (!signal)
        pthread_mutex_unlock(&gt_copy_lock);
    return signal;
}

void gt_copy_signal_catch_up(uint64_t handle)
{
    GT_KEEP_ERRNO;
    struct gt_copy_signal *signal = lock_signal(handle);
    if (!signal)
        return;
    if (signal->unforwarded)
        gt_copy_timers_forward();
    pthread_mutex_unlock(&gt_copy_lock);
}

bool gt_copy_signal_kept_time(uint64_t handle, struct gt_hsa_copy_time *time)
{
    gt_copy_signal_catch_up(handle);
    struct gt_copy_signal *signal = lock_signal(handle);
    if (!signal)
        return false;
    bool kept = signal->time.end;
    if (kept)
        *time = signal->time;
    pthread_mutex_unlock(&gt_copy_lock);
    return kept;
}

static void let_go(uint64_t handle, bool destroyed)
{
    GT_KEEP_ERRNO;
    struct gt_copy_signal *signal = lock_signal(handle);
    if (!signal)
        return;
    gt_copy_timers_settle(signal, true);
    signal->time = (struct gt_hsa_copy_time){0};
    if (destroyed)
        gt_copy_timers_disown(signal);
    if (!signal->unforwarded)
        free(gt_map_remove(&signals, handle));
    pthread_mutex_unlock(&gt_copy_lock);
}

void gt_copy_signal_pass(uint64_t handle)
{
    let_go(handle, false);
}

void gt_hsa_copies_forget_signal(uint64_t handle)
{
    let_go(handle, true);
}

void gt_copy_signals_clear(void)
{
    gt_map_clear(&signals, free);
}
