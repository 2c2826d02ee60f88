/* The little of ROCr's binary interface that the hook relies on, so that it builds without ROCm.
 *
 * Names are the runtime's own, under a prefix. tests/amd/abi_check.cpp compares all of it with the
 * real headers. Handles are structs of one uint64_t there, which are passed as the integer is.
 */
#ifndef GT_HSA_ABI_H
#define GT_HSA_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi_faults.h"
#include "abi_memory.h"
#include "abi_profile.h"

#define GT_HSA_BASE_CONSTANTS(X)                                                                   \
    X(HSA_STATUS_SUCCESS, 0)                                                                       \
    X(HSA_STATUS_ERROR_OUT_OF_RESOURCES, 0x1008)                                                   \
    X(HSA_CORE_API_TABLE_MAJOR_VERSION, 2)                                                         \
    X(HSA_AMD_EXT_API_TABLE_MAJOR_VERSION, 2)                                                      \
    X(HSA_AGENT_INFO_NAME, 0)                                                                      \
    X(HSA_AGENT_INFO_DEVICE, 17)                                                                   \
    X(HSA_AMD_AGENT_INFO_BDFID, 0xa006)                                                            \
    X(HSA_AMD_AGENT_INFO_PRODUCT_NAME, 0xa009)                                                     \
    X(HSA_AMD_AGENT_INFO_DOMAIN, 0xa00f)                                                           \
    X(HSA_AMD_AGENT_INFO_UUID, 0xa011)                                                             \
    X(HSA_DEVICE_TYPE_GPU, 1)                                                                      \
    X(HSA_EXECUTABLE_SYMBOL_INFO_TYPE, 0)                                                          \
    X(HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, 1)                                                   \
    X(HSA_EXECUTABLE_SYMBOL_INFO_NAME, 2)                                                          \
    X(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, 22)                                                \
    X(HSA_SYMBOL_KIND_KERNEL, 1)                                                                   \
    X(HSA_SIGNAL_CONDITION_LT, 2)                                                                  \
    X(HSA_QUEUE_TYPE_MULTI, 0)                                                                     \
    X(AMD_SIGNAL_KIND_DOORBELL, -1)                                                                \
    X(HSA_FENCE_SCOPE_SYSTEM, 2)                                                                   \
    X(HSA_PACKET_TYPE_INVALID, 1)                                                                  \
    X(HSA_QUEUE_TYPE_COOPERATIVE, 2)                                                               \
    X(HSA_AMD_SIGNAL_AMD_GPU_ONLY, 1)                                                              \
    X(HSA_PACKET_TYPE_VENDOR_SPECIFIC, 0)                                                          \
    X(HSA_PACKET_TYPE_KERNEL_DISPATCH, 2)                                                          \
    X(HSA_PACKET_TYPE_BARRIER_AND, 3)                                                              \
    X(HSA_PACKET_TYPE_BARRIER_OR, 5)                                                               \
    X(HSA_AMD_PACKET_TYPE_BARRIER_VALUE, 2)                                                        \
    X(HSA_PACKET_HEADER_BARRIER, 8)                                                                \
    X(HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE, 11)

#define GT_HSA_CONSTANTS(X)                                                                        \
    GT_HSA_BASE_CONSTANTS(X)                                                                       \
    GT_HSA_MEMORY_CONSTANTS(X) GT_HSA_PROFILE_CONSTANTS(X) GT_HSA_FAULT_CONSTANTS(X)

/* Since ROCm 6.1. */
#define GT_HSA_NEWER_CONSTANTS(X) X(HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, 0x208)

/* Since after ROCm 7.2. */
#define GT_HSA_NEWEST_CONSTANTS(X)                                                                 \
    X(HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH, 3)                                                  \
    X(HSA_AMD_QUEUE_CREATE_DESC_VERSION, 1)                                                        \
    X(HSA_AMD_QUEUE_ENGINE_COMPUTE, 0)

#define GT_HSA_ENUMERATOR(name, value) GT_##name = value,
enum {
    GT_HSA_CONSTANTS(GT_HSA_ENUMERATOR)
    GT_HSA_NEWER_CONSTANTS(GT_HSA_ENUMERATOR) GT_HSA_NEWEST_CONSTANTS(GT_HSA_ENUMERATOR)
};

/* Entries of the AMD table that ROCm 6.3 lacks, and the table's step that brought each. */
enum {
    GT_HSA_WAIT_ALL_STEP = 5,
    GT_HSA_WAIT_ALL_INDEX = 71,
    GT_HSA_STEP_OF_7_2 = 8,
    GT_HSA_COUNTED_QUEUE_STEP = 9,
    GT_HSA_COUNTED_QUEUE_INDEX = 76,
    GT_HSA_QUEUE_CREATE_STEP = 0x10,
    GT_HSA_QUEUE_CREATE_INDEX = 86,
};

typedef uint32_t gt_hsa_status;

struct gt_hsa_version {
    uint32_t major_id;
    uint32_t minor_id; /* The table's size in bytes. */
    uint32_t step_id;
    uint32_t reserved;
};

struct gt_hsa_table {
    struct gt_hsa_version version;
    void *entries[];
};

struct gt_hsa_tables {
    struct gt_hsa_version version;
    struct gt_hsa_table *core_;
    struct gt_hsa_table *amd_ext_;
};

/* The start of hsa_queue_t. */
struct gt_hsa_queue {
    uint32_t type;
    uint32_t features;
    void *base_address;
    uint64_t doorbell_signal;
    uint32_t size;
};

/* hsa_amd_queue_create_desc_t, with the compute engine's part of its union. */
struct gt_hsa_queue_descriptor {
    uint16_t version;
    uint16_t flags; /* Each puts a part of the queue in the GPU's memory. */
    uint8_t engine_type;
    uint32_t queue_size_bytes;
    uint32_t priority;
    void *callback;
    void *callback_data;
    struct gt_hsa_queue *queue;
    const uint32_t *cu_mask;
    uint32_t compute_type;
    uint8_t rest[44];
};

/* A kernel dispatch. Barriers have their header and their signal in the same places. */
struct gt_hsa_packet {
    uint16_t header; /* The type is the low byte. */
    uint16_t setup;  /* In a vendor's packet, the low byte is the format. */
    uint16_t workgroup_size_x, workgroup_size_y, workgroup_size_z;
    uint16_t reserved0;
    uint32_t grid_size_x, grid_size_y, grid_size_z; /* In work-items. */
    uint32_t private_segment_size;
    uint32_t group_segment_size;
    uint64_t kernel_object;
    void *kernarg_address;
    uint64_t reserved2;
    uint64_t completion_signal;
};

/* The start of a dispatch of clusters. All but its grid is where a plain dispatch has it. */
struct gt_hsa_extended_dispatch {
    uint16_t as_in_a_plain_one[6];
    uint32_t cluster_count_x;
    uint16_t cluster_count_y, cluster_count_z;
    uint8_t cluster_size_x, cluster_size_y, cluster_size_z; /* In workgroups. */
};

/* The start of a barrier. */
struct gt_hsa_barrier {
    uint64_t header;
    uint64_t dep_signal[5];
};

/* The start of a barrier that waits for a value. */
struct gt_hsa_value_barrier {
    uint64_t header;
    uint64_t signal;
    int64_t value, mask;
    uint32_t cond;
};

/* The start of amd_signal_t, to which a signal's handle points. */
struct gt_hsa_signal {
    int64_t kind;
    int64_t value;
    uint64_t event_mailbox_ptr;
    uint32_t event_id;
    uint32_t reserved1;
    uint64_t start_ts; /* GPU ticks. */
    uint64_t end_ts;
};

struct gt_hsa_dispatch_time {
    uint64_t start;
    uint64_t end;
};

typedef void (*gt_hsa_writer)(const struct gt_hsa_packet *packets, uint64_t count);
typedef void (*gt_hsa_interceptor)(const struct gt_hsa_packet *packets, uint64_t count,
                                   uint64_t index, void *data, gt_hsa_writer writer);
typedef gt_hsa_status (*gt_hsa_visitor)(uint64_t handle, void *data);
typedef gt_hsa_status (*gt_hsa_symbol_visitor)(uint64_t executable, uint64_t symbol, void *data);

/* X(table, index, name, parameters...) for each entry that the hook calls or replaces. All return
 * a status, and all are in ROCm 6.0. */
/* clang-format off */
#define GT_HSA_BASE_ENTRIES(X)                                                                     \
    X(core_, 2, system_get_info, uint32_t, void *)                                                 \
    X(core_, 5, iterate_agents, gt_hsa_visitor, void *)                                            \
    X(core_, 6, agent_get_info, uint64_t, uint32_t, void *)                                        \
    X(core_, 7, queue_create, uint64_t, uint32_t, uint32_t, void *, void *, uint32_t, uint32_t,    \
      struct gt_hsa_queue **)                                                                      \
    X(core_, 9, queue_destroy, struct gt_hsa_queue *)                                              \
    X(core_, 37, signal_create, int64_t, uint32_t, const uint64_t *, uint64_t *)                   \
    X(core_, 38, signal_destroy, uint64_t)                                                         \
    X(core_, 84, executable_destroy, uint64_t)                                                     \
    X(core_, 86, executable_freeze, uint64_t, const char *)                                        \
    X(core_, 93, executable_symbol_get_info, uint64_t, uint32_t, void *)                           \
    X(core_, 94, executable_iterate_symbols, uint64_t, gt_hsa_symbol_visitor, void *)              \
    X(amd_ext_, 2, amd_profiling_set_profiler_enabled, struct gt_hsa_queue *, int)                 \
    X(amd_ext_, 4, amd_profiling_get_dispatch_time, uint64_t, uint64_t, struct                     \
      gt_hsa_dispatch_time *)                                                                      \
    X(amd_ext_, 33, amd_signal_create, int64_t, uint32_t, const uint64_t *, uint64_t, uint64_t *)  \
    X(amd_ext_, 37, amd_queue_intercept_create, uint64_t, uint32_t, uint32_t, void *, void *,      \
      uint32_t, uint32_t, struct gt_hsa_queue **)                                                  \
    X(amd_ext_, 38, amd_queue_intercept_register, struct gt_hsa_queue *, gt_hsa_interceptor, void  \
      *)

/* X(result, table, index, name, parameters...) for those that return no status. */
#define GT_HSA_PLAIN_ENTRIES(X)                                                                    \
    X(uint64_t, core_, 11, queue_load_read_index_scacquire, const struct gt_hsa_queue *)           \
    X(uint64_t, core_, 13, queue_load_write_index_scacquire, const struct gt_hsa_queue *)          \
    X(uint64_t, core_, 14, queue_load_write_index_relaxed, const struct gt_hsa_queue *)            \
    X(void, core_, 15, queue_store_write_index_relaxed, const struct gt_hsa_queue *, uint64_t)     \
    X(void, core_, 16, queue_store_write_index_screlease, const struct gt_hsa_queue *, uint64_t)   \
    X(uint64_t, core_, 17, queue_cas_write_index_scacq_screl, const struct gt_hsa_queue *,         \
      uint64_t, uint64_t)                                                                          \
    X(uint64_t, core_, 18, queue_cas_write_index_scacquire, const struct gt_hsa_queue *, uint64_t, \
      uint64_t)                                                                                    \
    X(uint64_t, core_, 19, queue_cas_write_index_relaxed, const struct gt_hsa_queue *, uint64_t,   \
      uint64_t)                                                                                    \
    X(uint64_t, core_, 20, queue_cas_write_index_screlease, const struct gt_hsa_queue *, uint64_t, \
      uint64_t)                                                                                    \
    X(uint64_t, core_, 21, queue_add_write_index_scacq_screl, const struct gt_hsa_queue *,         \
      uint64_t)                                                                                    \
    X(uint64_t, core_, 22, queue_add_write_index_scacquire, const struct gt_hsa_queue *, uint64_t) \
    X(uint64_t, core_, 23, queue_add_write_index_relaxed, const struct gt_hsa_queue *, uint64_t)   \
    X(uint64_t, core_, 24, queue_add_write_index_screlease, const struct gt_hsa_queue *, uint64_t) \
    X(int64_t, core_, 39, signal_load_relaxed, uint64_t)                                           \
    X(int64_t, core_, 40, signal_load_scacquire, uint64_t)                                         \
    X(void, core_, 41, signal_store_relaxed, uint64_t, int64_t)                                    \
    X(void, core_, 42, signal_store_screlease, uint64_t, int64_t)                                  \
    X(int64_t, core_, 43, signal_wait_relaxed, uint64_t, uint32_t, int64_t, uint64_t, uint32_t)    \
    X(int64_t, core_, 44, signal_wait_scacquire, uint64_t, uint32_t, int64_t, uint64_t, uint32_t)  \
    X(int64_t, core_, 57, signal_exchange_relaxed, uint64_t, int64_t)                              \
    X(int64_t, core_, 58, signal_exchange_scacquire, uint64_t, int64_t)                            \
    X(int64_t, core_, 59, signal_exchange_screlease, uint64_t, int64_t)                            \
    X(int64_t, core_, 60, signal_exchange_scacq_screl, uint64_t, int64_t)                          \
    X(void, core_, 67, signal_subtract_screlease, uint64_t, int64_t)                               \
    X(void, core_, 102, signal_silent_store_relaxed, uint64_t, int64_t)                            \
    X(void, core_, 103, signal_silent_store_screlease, uint64_t, int64_t)                          \
    X(uint32_t, amd_ext_, 9, amd_signal_wait_any, uint32_t, uint64_t *, uint32_t *, int64_t *,     \
      uint64_t, uint32_t, int64_t *)
/* clang-format on */

#define GT_HSA_ENTRIES(X)                                                                          \
    GT_HSA_BASE_ENTRIES(X)                                                                         \
    GT_HSA_MEMORY_ENTRIES(X) GT_HSA_PROFILE_ENTRIES(X) GT_HSA_FAULT_ENTRIES(X)

#endif
