/* Kernels, by handle: a CUfunction, or a CUkernel cast to one. */
#ifndef GT_CUDA_KERNELS_H
#define GT_CUDA_KERNELS_H

#include "driver.h"

/* Sizes within a factor of four share a stratum. */
static inline uint8_t gt_stratum_of(uint64_t size)
{
    return (63 - __builtin_clzll(size | 1)) / 2;
}

/* Mangled, and valid until the kernel is unloaded. Empty if the driver cannot say. */
const char *gt_kernel_name(CUfunction handle);

struct gt_kernel_node {
    struct gt_op *op;
    uint64_t name_hash;
};

/* A kernel as a graph's node. Only the first call for a handle reads its name. */
struct gt_kernel_node gt_kernel_node(CUfunction handle, uint32_t device);

/* To be called whenever handles may come to mean other kernels. */
void gt_forget_kernels(void);

#endif
