/* The part of abi.h that has to do with memory and copies. */
#ifndef GT_HSA_ABI_MEMORY_H
#define GT_HSA_ABI_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define GT_HSA_MEMORY_CONSTANTS(X)                                                                 \
    X(HSA_STATUS_ERROR, 0x1000)                                                                    \
    X(HSA_STATUS_ERROR_INVALID_ALLOCATION, 0x1003)                                                 \
    X(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, 0)                                                         \
    X(HSA_AMD_MEMORY_POOL_INFO_SIZE, 2)                                                            \
    X(HSA_AMD_AGENT_INFO_MEMORY_AVAIL, 0xa015)                                                     \
    X(HSA_AMD_SEGMENT_READONLY, 1)                                                                 \
    X(HSA_AMD_SEGMENT_GROUP, 3)                                                                    \
    X(HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, 0)                                                    \
    X(HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED, 0)                                                 \
    X(HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT, 1)                                            \
    X(HSA_DEVICE_TYPE_CPU, 0)                                                                      \
    X(HSA_ACCESS_PERMISSION_NONE, 0)                                                               \
    X(HSA_ACCESS_PERMISSION_RO, 1)                                                                 \
    X(HSA_ACCESS_PERMISSION_RW, 3)                                                                 \
    X(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, 1)                                                    \
    X(HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL, 15)                                              \
    X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT, 1)                                             \
    X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, 2)                                             \
    X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, 4)                                           \
    X(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED, 8)                              \
    X(HSA_EXT_POINTER_TYPE_UNKNOWN, 0)                                                             \
    X(hsaHostToDevice, 1)                                                                          \
    X(hsaDeviceToHost, 2)                                                                          \
    X(hsaDeviceToDevice, 3)

/* The start of hsa_amd_pointer_info_t. The runtime fills no more than `size` bytes. */
struct gt_hsa_pointer_info {
    uint32_t size;
    uint32_t type;
    void *agentBaseAddress;
    void *hostBaseAddress;
    size_t sizeInBytes;
    void *userData;
    uint64_t agentOwner;
};

struct gt_hsa_pitched_ptr {
    void *base;
    size_t pitch;
    size_t slice;
};

struct gt_hsa_dim3 {
    uint32_t x, y, z;
};

struct gt_hsa_access {
    uint32_t permissions;
    uint64_t agent_handle;
};

struct gt_hsa_copy_time {
    uint64_t start;
    uint64_t end;
};

/* What follows amd_signal_t in each of the runtime's signals. No header has it, but processes that
 * share a signal rely on it, and the source of 6.0 to 7.0 agrees. Trust it only if `id` is right.
 */
struct gt_hsa_shared_signal {
    uint64_t amd_signal[8];
    uint64_t sdma_start_ts; /* A DMA engine's stamps. The next profiled copy clears them. */
    void *core_signal;
    uint64_t id;
    uint64_t reserved;
    uint64_t sdma_end_ts;
};
#define GT_HSA_SHARED_SIGNAL_ID UINT64_C(0x71FCCA6A3D5D5276)

/* hsa_amd_memory_async_batch_copy(ops, count, wait_count, waits) is newer than the test rig's
 * runtime. These come from the header of extension 1.31; earlier layouts are unknown. */
enum {
    GT_HSA_BATCH_COPY_INDEX = 78,
    GT_HSA_BATCH_COPY_STEP = 0xa,
    GT_HSA_BATCH_COPY_KNOWN_STEP = 0x12,
    GT_HSA_COPY_OP_VERSION = 1,
};

enum gt_hsa_copy_op_type {
    GT_HSA_COPY_OP_LINEAR,
    GT_HSA_COPY_OP_BROADCAST,
    GT_HSA_COPY_OP_SWAP,
    GT_HSA_COPY_OP_INDIRECT_SRC,
    GT_HSA_COPY_OP_INDIRECT_DST,
    GT_HSA_COPY_OP_INDIRECT_SRCDST,
};

/* The lists apply if `num_entries` is above 0, though a broadcast has one source and one size. */
struct gt_hsa_copy_op {
    uint16_t version, type, num_entries, traffic_class;
    uint64_t completion_signal;
    union {
        void *src;
        void **src_list;
    };
    uint64_t src_agent;
    union {
        uint64_t dst_agent;
        uint64_t *dst_agent_list;
    };
    union {
        void *dst;
        void **dst_list;
    };
    union {
        size_t size;
        size_t *size_list;
    };
    size_t dst_size; /* Of a single swap. */
    uint64_t rest[8];
};

/* clang-format off */
#define GT_HSA_MEMORY_ENTRIES(X)                                                                   \
    X(core_, 33, memory_allocate, uint64_t, size_t, void **)                                       \
    X(core_, 34, memory_free, void *)                                                              \
    X(core_, 35, memory_copy, void *, const void *, size_t)                                        \
    X(core_, 36, memory_assign_agent, void *, uint64_t, uint32_t)                                  \
    X(amd_ext_, 3, amd_profiling_async_copy_enable, bool)                                          \
    X(amd_ext_, 5, amd_profiling_get_async_copy_time, uint64_t, struct gt_hsa_copy_time *)         \
    X(amd_ext_, 11, amd_memory_pool_get_info, uint64_t, uint32_t, void *)                          \
    X(amd_ext_, 12, amd_agent_iterate_memory_pools, uint64_t, gt_hsa_visitor, void *)              \
    X(amd_ext_, 13, amd_memory_pool_allocate, uint64_t, size_t, uint32_t, void **)                 \
    X(amd_ext_, 14, amd_memory_pool_free, void *)                                                  \
    X(amd_ext_, 15, amd_memory_async_copy, void *, uint64_t, const void *, uint64_t, size_t,       \
      uint32_t, const uint64_t *, uint64_t)                                                        \
    X(amd_ext_, 16, amd_memory_async_copy_on_engine, void *, uint64_t, const void *, uint64_t,     \
      size_t, uint32_t, const uint64_t *, uint64_t, uint32_t, bool)                                \
    X(amd_ext_, 18, amd_agent_memory_pool_get_info, uint64_t, uint64_t, uint32_t, void *)          \
    X(amd_ext_, 19, amd_agents_allow_access, uint32_t, const uint64_t *, const uint32_t *,         \
      const void *)                                                                                \
    X(amd_ext_, 22, amd_memory_lock, void *, size_t, uint64_t *, int, void **)                     \
    X(amd_ext_, 23, amd_memory_unlock, void *)                                                     \
    X(amd_ext_, 24, amd_memory_fill, void *, uint32_t, size_t)                                     \
    X(amd_ext_, 28, amd_pointer_info, const void *, struct gt_hsa_pointer_info *, void *, uint32_t \
      *, uint64_t **)                                                                              \
    X(amd_ext_, 40, amd_memory_async_copy_rect, const struct gt_hsa_pitched_ptr *, const struct    \
      gt_hsa_dim3 *, const struct gt_hsa_pitched_ptr *, const struct gt_hsa_dim3 *, const struct   \
      gt_hsa_dim3 *, uint64_t, uint32_t, uint32_t, const uint64_t *, uint64_t)                     \
    X(amd_ext_, 42, amd_memory_lock_to_pool, void *, size_t, uint64_t *, int, uint64_t, uint32_t,  \
      void **)                                                                                     \
    X(amd_ext_, 46, amd_svm_attributes_set, void *, size_t, void *, size_t)                        \
    X(amd_ext_, 57, amd_vmem_handle_create, uint64_t, size_t, uint32_t, uint64_t, uint64_t *)      \
    X(amd_ext_, 58, amd_vmem_handle_release, uint64_t)                                             \
    X(amd_ext_, 59, amd_vmem_map, void *, size_t, size_t, uint64_t, uint64_t)                      \
    X(amd_ext_, 60, amd_vmem_unmap, void *, size_t)                                                \
    X(amd_ext_, 61, amd_vmem_set_access, void *, size_t, const struct gt_hsa_access *, size_t)     \
    X(amd_ext_, 64, amd_vmem_import_shareable_handle, int, uint64_t *)                             \
    X(amd_ext_, 65, amd_vmem_retain_alloc_handle, uint64_t *, void *)                              \
    X(amd_ext_, 66, amd_vmem_get_alloc_properties_from_handle, uint64_t, uint64_t *, uint32_t *)
/* clang-format on */

#endif
