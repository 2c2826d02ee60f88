// Compiles only if the hook's own declarations agree with the runtime's headers.
#include <cstddef>
#include <type_traits>

#include <amd_hsa_signal.h>
#include <hsa_api_trace.h>

#include "hsa/abi/abi.h"

#define SAME_CONSTANT(name, value) static_assert(long(name) == long(GT_##name), #name);
GT_HSA_CONSTANTS(SAME_CONSTANT)
#if HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 1
GT_HSA_NEWER_CONSTANTS(SAME_CONSTANT)
#endif

template <class T> constexpr size_t size_of = sizeof(T);
template <> constexpr size_t size_of<void> = 0;

// Arguments are passed alike if they are as many, each as large, and pointers in the same places.
template <class Ours, class Theirs> constexpr bool same_call = false;
template <class R, class... A, class S, class... B>
constexpr bool same_call<R (*)(A...), S (*)(B...)> =
    size_of<R> == size_of<S> &&
    ((sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>) && ...);

#define SAME_PLAIN_ENTRY(result, table, index, name, ...)                                          \
    namespace name                                                                                 \
    {                                                                                              \
    using Table = std::remove_pointer_t<decltype(HsaApiTable::table)>;                             \
    static_assert(offsetof(Table, hsa_##name##_fn) == offsetof(gt_hsa_table, entries) + 8 * index, \
                  #name);                                                                          \
    static_assert(same_call<result (*)(__VA_ARGS__), decltype(Table::hsa_##name##_fn)>, #name);    \
    }
#define SAME_ENTRY(...) SAME_PLAIN_ENTRY(gt_hsa_status, __VA_ARGS__)
GT_HSA_ENTRIES(SAME_ENTRY)
GT_HSA_PLAIN_ENTRIES(SAME_PLAIN_ENTRY)
static_assert(same_call<gt_hsa_interceptor, hsa_amd_queue_intercept_handler>);
static_assert(same_call<gt_hsa_writer, hsa_amd_queue_intercept_packet_writer>);
static_assert(sizeof(gt_hsa_status) == sizeof(hsa_status_t));

#define SAME_FIELD(ours, theirs, field)                                                            \
    static_assert(offsetof(ours, field) == offsetof(theirs, field) &&                              \
                  sizeof(ours::field) == sizeof(theirs::field))

static_assert(sizeof(gt_hsa_version) == sizeof(ApiTableVersion));
SAME_FIELD(gt_hsa_version, ApiTableVersion, major_id);
SAME_FIELD(gt_hsa_version, ApiTableVersion, minor_id);
SAME_FIELD(gt_hsa_version, ApiTableVersion, step_id);
SAME_FIELD(gt_hsa_tables, HsaApiTable, core_);
SAME_FIELD(gt_hsa_tables, HsaApiTable, amd_ext_);

SAME_FIELD(gt_hsa_queue, hsa_queue_t, size);
SAME_FIELD(gt_hsa_queue, hsa_queue_t, base_address);
SAME_FIELD(gt_hsa_queue, hsa_queue_t, doorbell_signal);

static_assert(sizeof(gt_hsa_packet) == sizeof(hsa_kernel_dispatch_packet_t));
static_assert(HSA_PACKET_HEADER_TYPE == 0 && HSA_PACKET_HEADER_WIDTH_TYPE == 8);
static_assert(HSA_PACKET_HEADER_WIDTH_SCRELEASE_FENCE_SCOPE == 2);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, header);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, workgroup_size_x);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, workgroup_size_y);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, workgroup_size_z);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, grid_size_x);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, grid_size_y);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, grid_size_z);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, kernel_object);
SAME_FIELD(gt_hsa_packet, hsa_kernel_dispatch_packet_t, completion_signal);
SAME_FIELD(gt_hsa_packet, hsa_barrier_and_packet_t, completion_signal);
SAME_FIELD(gt_hsa_packet, hsa_barrier_or_packet_t, completion_signal);
SAME_FIELD(gt_hsa_packet, hsa_amd_barrier_value_packet_t, completion_signal);
static_assert(offsetof(gt_hsa_packet, setup) ==
              offsetof(hsa_amd_vendor_packet_header_t, AmdFormat));

SAME_FIELD(gt_hsa_barrier, hsa_barrier_and_packet_t, dep_signal);
SAME_FIELD(gt_hsa_barrier, hsa_barrier_or_packet_t, dep_signal);
SAME_FIELD(gt_hsa_value_barrier, hsa_amd_barrier_value_packet_t, signal);
SAME_FIELD(gt_hsa_value_barrier, hsa_amd_barrier_value_packet_t, value);
SAME_FIELD(gt_hsa_value_barrier, hsa_amd_barrier_value_packet_t, cond);

SAME_FIELD(gt_hsa_signal, amd_signal_t, kind);
SAME_FIELD(gt_hsa_signal, amd_signal_t, value);
SAME_FIELD(gt_hsa_signal, amd_signal_t, start_ts);
SAME_FIELD(gt_hsa_signal, amd_signal_t, end_ts);

static_assert(sizeof(gt_hsa_dispatch_time) == sizeof(hsa_amd_profiling_dispatch_time_t));
SAME_FIELD(gt_hsa_dispatch_time, hsa_amd_profiling_dispatch_time_t, start);
SAME_FIELD(gt_hsa_dispatch_time, hsa_amd_profiling_dispatch_time_t, end);

// The rig has no runtime as new as this. To check these, put such headers in HSA_HEADERS.
#if HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 0x10
GT_HSA_NEWEST_CONSTANTS(SAME_CONSTANT)

#define SAME_PLACE(index, name)                                                                    \
    static_assert(offsetof(AmdExtTable, name##_fn) == offsetof(gt_hsa_table, entries) + 8 * index)
SAME_PLACE(GT_HSA_WAIT_ALL_INDEX, hsa_amd_signal_wait_all);
SAME_PLACE(GT_HSA_COUNTED_QUEUE_INDEX, hsa_amd_counted_queue_acquire);
SAME_PLACE(GT_HSA_QUEUE_CREATE_INDEX, hsa_amd_queue_create);
static_assert(same_call<decltype(&hsa_amd_signal_wait_any), decltype(&hsa_amd_signal_wait_all)>);

static_assert(sizeof(gt_hsa_queue_descriptor) == sizeof(hsa_amd_queue_create_desc_t));
SAME_FIELD(gt_hsa_queue_descriptor, hsa_amd_queue_create_desc_t, version);
SAME_FIELD(gt_hsa_queue_descriptor, hsa_amd_queue_create_desc_t, flags);
SAME_FIELD(gt_hsa_queue_descriptor, hsa_amd_queue_create_desc_t, engine_type);
SAME_FIELD(gt_hsa_queue_descriptor, hsa_amd_queue_create_desc_t, queue);
static_assert(offsetof(gt_hsa_queue_descriptor, compute_type) ==
              offsetof(hsa_amd_queue_create_desc_t, engine.compute.type));

SAME_FIELD(gt_hsa_packet, hsa_amd_ext_kernel_dispatch_packet_t, workgroup_size_x);
SAME_FIELD(gt_hsa_packet, hsa_amd_ext_kernel_dispatch_packet_t, kernel_object);
SAME_FIELD(gt_hsa_packet, hsa_amd_ext_kernel_dispatch_packet_t, completion_signal);
SAME_FIELD(gt_hsa_extended_dispatch, hsa_amd_ext_kernel_dispatch_packet_t, cluster_count_x);
SAME_FIELD(gt_hsa_extended_dispatch, hsa_amd_ext_kernel_dispatch_packet_t, cluster_count_z);
SAME_FIELD(gt_hsa_extended_dispatch, hsa_amd_ext_kernel_dispatch_packet_t, cluster_size_z);
#endif

#include "abi_check_faults.h"
#include "abi_check_memory.h"
#include "abi_check_profile.h"
