/* The application's own signals.
 *
 * A relay stamps the signal with the barrier's times, so the application's question about its
 * kernel's time is answered from here. And since a signal is forgotten before it is destroyed, the
 * poller can look at one that is still known.
 */
#include <stdlib.h>

#include "queue.h"

struct gt_app_signal {
    /* When the unbroken run of relays that last carried it began; 0 if the last packet was the
     * application's. Written by interceptors, without the lock. */
    uint64_t relayed_since_ns;
    /* Of the relayed kernel that ended last. */
    uint64_t dispatch_ns;
    struct gt_hsa_dispatch_time time;
};

static struct gt_map signals;
/* Keeps entries alive for threads that hold no packet with the signal. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct gt_app_signal *gt_hsa_signal_follow(uint64_t handle)
{
    struct gt_app_signal *signal = gt_map_get(&signals, handle);
    if (gt_likely(signal))
        return signal;
    pthread_mutex_lock(&lock);
    signal = gt_map_get(&signals, handle);
    if (!signal && (signal = calloc(1, sizeof *signal)) && !gt_map_put(&signals, handle, signal)) {
        free(signal);
        signal = NULL;
    }
    pthread_mutex_unlock(&lock);
    return signal;
}

void gt_hsa_signal_relayed(struct gt_app_signal *signal, uint64_t dispatch_ns)
{
    if (!gt_load(&signal->relayed_since_ns))
        gt_store(&signal->relayed_since_ns, dispatch_ns);
}

void gt_hsa_signal_passed(uint64_t handle)
{
    struct gt_app_signal *signal = gt_map_get(&signals, handle);
    if (signal)
        gt_store(&signal->relayed_since_ns, 0);
}

void gt_hsa_signal_given_to_copy(uint64_t handle, uint32_t device)
{
    (void)device;
    gt_hsa_signal_passed(handle);
}

void gt_hsa_signal_keep_time(const struct gt_timer *timer, struct gt_hsa_dispatch_time time)
{
    pthread_mutex_lock(&lock);
    struct gt_app_signal *signal = gt_map_get(&signals, timer->relayed);
    if (signal && time.end >= signal->time.end) {
        signal->dispatch_ns = timer->dispatch_ns;
        signal->time = time;
    }
    pthread_mutex_unlock(&lock);
}

bool gt_hsa_signal_is_done(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    bool done = !gt_map_get(&signals, handle) || gt_load(&gt_hsa_signal_at(handle)->value) < 1;
    pthread_mutex_unlock(&lock);
    return done;
}

static gt_hsa_status on_amd_profiling_get_dispatch_time(uint64_t agent, uint64_t handle,
                                                        struct gt_hsa_dispatch_time *time)
{
    gt_hsa_status status = gt_hsa.amd_profiling_get_dispatch_time(agent, handle, time);
    struct gt_app_signal *signal =
        status == GT_HSA_STATUS_SUCCESS && gt_active() ? gt_map_get(&signals, handle) : NULL;
    uint64_t since_ns = signal ? gt_load(&signal->relayed_since_ns) : 0;
    if (since_ns) {
        /* A relay ends after every kernel before it, so this finds the one that is asked about. */
        gt_hsa_poll();
        pthread_mutex_lock(&lock);
        if (signal->dispatch_ns >= since_ns)
            *time = signal->time;
        pthread_mutex_unlock(&lock);
    }
    return status;
}

static gt_hsa_status on_signal_destroy(uint64_t handle)
{
    if (gt_active() && handle)
        gt_hsa_copies_forget_signal(handle);
    if (gt_active() && handle && gt_map_get(&signals, handle)) {
        pthread_mutex_lock(&lock);
        free(gt_map_remove(&signals, handle));
        pthread_mutex_unlock(&lock);
    }
    return gt_hsa.signal_destroy(handle);
}

void gt_hsa_attach_signals(void)
{
    GT_HSA_REPLACE(amd_profiling_get_dispatch_time);
    GT_HSA_REPLACE(signal_destroy);
}

void gt_hsa_detach_signals(void)
{
    gt_map_clear(&signals, free);
}
