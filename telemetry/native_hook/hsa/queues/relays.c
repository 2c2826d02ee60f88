/* A timed kernel whose signal is shared completes into a proxy, and its signal moves to a barrier
 * packet just behind it, a relay. That stamps the signal with the barrier's times, so the
 * application's question about its kernel's time is answered from here. */
#include "queue.h"

struct gt_hsa_packet gt_hsa_relay_for(const struct gt_hsa_packet *dispatch)
{
    return (struct gt_hsa_packet){
        .header = GT_HSA_PACKET_TYPE_BARRIER_AND | 1 << GT_HSA_PACKET_HEADER_BARRIER |
                  gt_hsa_release_scope(dispatch) << GT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
        .completion_signal = dispatch->completion_signal,
    };
}

void gt_hsa_relay_keep_time(const struct gt_timer *timer, struct gt_hsa_dispatch_time time)
{
    struct gt_app_signal *signal = timer->signal;
    pthread_mutex_lock(&signal->lock);
    if (time.end >= signal->relayed_time.end) {
        signal->relayed_dispatch_ns = timer->dispatch_ns;
        signal->relayed_time = time;
    }
    pthread_mutex_unlock(&signal->lock);
}

static gt_hsa_status on_amd_profiling_get_dispatch_time(uint64_t agent, uint64_t handle,
                                                        struct gt_hsa_dispatch_time *time)
{
    gt_hsa_status status = gt_hsa.amd_profiling_get_dispatch_time(agent, handle, time);
    struct gt_app_signal *signal =
        status == GT_HSA_STATUS_SUCCESS && gt_active() ? gt_hsa_signal_known(handle) : NULL;
    uint64_t since_ns = signal ? gt_load(&signal->relayed_since_ns) : 0;
    if (since_ns) {
        /* A relay ends after every kernel before it, so this finds the one that is asked about. */
        gt_hsa_poller_collect();
        pthread_mutex_lock(&signal->lock);
        if (signal->relayed_dispatch_ns >= since_ns)
            *time = signal->relayed_time;
        pthread_mutex_unlock(&signal->lock);
    }
    return status;
}

void gt_hsa_attach_relays(void)
{
    GT_HSA_REPLACE(amd_profiling_get_dispatch_time);
}
