/* The part of abi.h that has to do with memory and copies. */
#ifndef GT_HSA_ABI_MEMORY_H
#define GT_HSA_ABI_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define GT_HSA_MEMORY_CONSTANTS(X)                                                                 \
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

/* clang-format off */
#define GT_HSA_MEMORY_ENTRIES(X)                                                                   \
    X(core_, 33, memory_allocate, uint64_t, size_t, void **)                                       \
    X(core_, 34, memory_free, void *)                                                              \
    X(core_, 35, memory_copy, void *, const void *, size_t)                                        \
    X(amd_ext_, 11, amd_memory_pool_get_info, uint64_t, uint32_t, void *)                          \
    X(amd_ext_, 12, amd_agent_iterate_memory_pools, uint64_t, gt_hsa_visitor, void *)              \
    X(amd_ext_, 13, amd_memory_pool_allocate, uint64_t, size_t, uint32_t, void **)                 \
    X(amd_ext_, 14, amd_memory_pool_free, void *)                                                  \
    X(amd_ext_, 15, amd_memory_async_copy, void *, uint64_t, const void *, uint64_t, size_t,       \
      uint32_t, const uint64_t *, uint64_t)                                                        \
    X(amd_ext_, 16, amd_memory_async_copy_on_engine, void *, uint64_t, const void *, uint64_t,     \
      size_t, uint32_t, const uint64_t *, uint64_t, uint32_t, bool)                                \
    X(amd_ext_, 22, amd_memory_lock, void *, size_t, uint64_t *, int, void **)                     \
    X(amd_ext_, 23, amd_memory_unlock, void *)                                                     \
    X(amd_ext_, 28, amd_pointer_info, const void *, struct gt_hsa_pointer_info *, void *, uint32_t \
      *, uint64_t **)                                                                              \
    X(amd_ext_, 40, amd_memory_async_copy_rect, const struct gt_hsa_pitched_ptr *, const struct    \
      gt_hsa_dim3 *, const struct gt_hsa_pitched_ptr *, const struct gt_hsa_dim3 *, const struct   \
      gt_hsa_dim3 *, uint64_t, uint32_t, uint32_t, const uint64_t *, uint64_t)                     \
    X(amd_ext_, 42, amd_memory_lock_to_pool, void *, size_t, uint64_t *, int, uint64_t, uint32_t,  \
      void **)                                                                                     \
    X(amd_ext_, 57, amd_vmem_handle_create, uint64_t, size_t, uint32_t, uint64_t, uint64_t *)      \
    X(amd_ext_, 58, amd_vmem_handle_release, uint64_t)                                             \
    X(amd_ext_, 65, amd_vmem_retain_alloc_handle, uint64_t *, void *)
/* clang-format on */

#endif
