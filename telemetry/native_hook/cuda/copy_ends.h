/* One description for the driver's many ways of saying what a copy moves, and where. */
#ifndef GT_CUDA_COPY_ENDS_H
#define GT_CUDA_COPY_ENDS_H

#include "contexts.h"

struct gt_copy_end {
    CUmemorytype type;
    uint64_t address;
    CUcontext context; /* Given only by peer copies. */
};

struct gt_copy {
    struct gt_copy_end to, from;
    uint64_t bytes;
    bool size_unknown;
};

static inline struct gt_copy_end gt_on_host(const void *address)
{
    return (struct gt_copy_end){CU_MEMORYTYPE_HOST, (uintptr_t)address, NULL};
}

static inline struct gt_copy_end gt_on_device(CUdeviceptr address, CUcontext context)
{
    return (struct gt_copy_end){CU_MEMORYTYPE_DEVICE, address, context};
}

static inline struct gt_copy_end gt_in_array(void)
{
    return (struct gt_copy_end){CU_MEMORYTYPE_ARRAY, 0, NULL};
}

static inline struct gt_copy_end gt_anywhere(CUdeviceptr address)
{
    return (struct gt_copy_end){CU_MEMORYTYPE_UNIFIED, address, NULL};
}

/* Both accept NULL. */
struct gt_copy gt_copy_2d(const CUDA_MEMCPY2D *copy);
struct gt_copy gt_copy_3d(const CUDA_MEMCPY3D *copy);

struct gt_copy_batch {
    size_t count;
    const CUdeviceptr *to, *from;
    const size_t *bytes;
    const CUDA_MEMCPY3D_BATCH_OP *boxes; /* In place of those three. */
};

struct gt_copy gt_batched_copy(const struct gt_copy_batch *batch, size_t index);

struct gt_route {
    enum gt_direction direction;
    uint32_t device; /* The one to charge. */
    bool pageable;   /* The driver stages such memory itself, and may block while it does. */
};

/* `context` is the one that runs the copy. */
struct gt_route gt_route(const struct gt_copy *copy, const struct gt_context *context);

#endif
