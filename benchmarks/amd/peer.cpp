/* The tools that the hook is measured beside. Both intercept every queue, with profiling enabled.
 *
 * The bare one passes packets on. With TRACKING, each kernel gets a new signal and an asynchronous
 * handler, which is how AMD's own tracers time kernels. It is spared all else that a tracer does:
 * it takes no lock, looks up no name and writes no output. */
#include <cstdlib>

#include <amd_hsa_signal.h>
#include <hsa_api_trace.h>

#include "turns.h"

static CoreApiTable core;
static AmdExtTable amd;

struct tracked {
    hsa_agent_t agent;
    hsa_signal_t own, proxy;
    uint64_t submitted, completed;
    hsa_amd_profiling_dispatch_time_t ran;
};

/* More than the clients ever have in flight. They submit from one thread. */
static tracked entries[4 * BURST];
static uint64_t entries_used;

static void check(hsa_status_t status)
{
    if (status != HSA_STATUS_SUCCESS)
        abort();
}

static bool on_completion(hsa_signal_value_t, void *data)
{
    auto *entry = static_cast<tracked *>(data);
    check(amd.hsa_amd_profiling_get_dispatch_time_fn(entry->agent, entry->proxy, &entry->ran));
    check(core.hsa_system_get_info_fn(HSA_SYSTEM_INFO_TIMESTAMP, &entry->completed));
    if (entry->own.handle) {
        auto *from = reinterpret_cast<amd_signal_t *>(entry->proxy.handle);
        auto *to = reinterpret_cast<amd_signal_t *>(entry->own.handle);
        to->start_ts = from->start_ts;
        to->end_ts = from->end_ts;
        core.hsa_signal_subtract_screlease_fn(entry->own, 1);
    }
    check(core.hsa_signal_destroy_fn(entry->proxy));
    __atomic_store_n(&tools.finished, tools.finished + 1, __ATOMIC_RELEASE);
    return false;
}

static void track(hsa_kernel_dispatch_packet_t *packet, hsa_agent_t agent)
{
    tracked *entry = &entries[entries_used++ % (sizeof entries / sizeof *entries)];
    entry->agent = agent;
    entry->own = packet->completion_signal;
    check(core.hsa_system_get_info_fn(HSA_SYSTEM_INFO_TIMESTAMP, &entry->submitted));
    check(core.hsa_signal_create_fn(1, 0, nullptr, &entry->proxy));
    packet->completion_signal = entry->proxy;
    tools.started++;
    check(amd.hsa_amd_signal_async_handler_fn(entry->proxy, HSA_SIGNAL_CONDITION_LT, 1,
                                              on_completion, entry));
}

static void intercept(const void *packets, uint64_t count, uint64_t, void *agent,
                      hsa_amd_queue_intercept_packet_writer writer)
{
    if (!TRACKING)
        return writer(packets, count);
    for (uint64_t i = 0; i < count; i++) {
        auto packet = static_cast<const hsa_kernel_dispatch_packet_t *>(packets)[i];
        if ((packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH)
            track(&packet, {reinterpret_cast<uint64_t>(agent)});
        writer(&packet, 1);
    }
}

static hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                 void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                                 uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t **queue)
{
    check(amd.hsa_amd_queue_intercept_create_fn(agent, size, type, on_error, data, private_bytes,
                                                group_bytes, queue));
    check(amd.hsa_amd_profiling_set_profiler_enabled_fn(*queue, 1));
    return amd.hsa_amd_queue_intercept_register_fn(*queue, intercept,
                                                   reinterpret_cast<void *>(agent.handle));
}

extern "C" bool OnLoad(HsaApiTable *tables, uint64_t, uint64_t, const char *const *)
{
    core = *tables->core_;
    amd = *tables->amd_ext_;
    tables->core_->hsa_queue_create_fn = create_queue;
    return true;
}
