/* What kernels, graphs and copies have in common: each is counted, and a sample is timed. */
#ifndef GT_CUDA_LAUNCH_H
#define GT_CUDA_LAUNCH_H

#include "capture.h"
#include "cupti/offer.h"
#include "faults.h"
#include "timing.h"

static inline struct gt_shape gt_shape(uint64_t grid_x, uint64_t grid_y, uint64_t grid_z,
                                       uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                       uint32_t shared_bytes)
{
    return (struct gt_shape){grid_x * grid_y * grid_z, block_x * block_y * block_z, shared_bytes};
}

static inline struct gt_shape gt_configured_shape(const CUlaunchConfig *c)
{
    return c ? gt_shape(c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
                        c->blockDimZ, c->sharedMemBytes)
             : (struct gt_shape){0};
}

/* Returns whether work given to `handle` will run and be counted. If so, set the launch's op. */
static inline bool gt_launch_begin(struct gt_launch *launch, CUstream handle)
{
    if (gt_unlikely(!gt_counting()) && !(gt_tracing() && gt_counting()))
        return false;
    if (gt_unlikely(gt_captured(handle) || !(launch->stream = gt_stream(handle))))
        return false;
    gt_take_turn(&launch->stream->turns);
    /* It is counted on afterwards, and can be on its way while the driver works. */
    __builtin_prefetch(&launch->stream->queue->submitted, 1);
    __builtin_prefetch(&launch->stream->queue->recent_ops[GT_RECENT_LAUNCHES - 1], 1);
    return true;
}

/* Call last before the driver's own call. Returns whether CUPTI times the launch, which it can do
 * even if the call blocks. `size` is in bytes or blocks. */
static inline bool gt_launch_offer(struct gt_launch *launch, CUstream handle, uint64_t size)
{
    return gt_at_full() && gt_offer_launch(launch, handle, size);
}

/* Otherwise call this last, unless the driver's call may block. */
static inline void gt_launch_sample(struct gt_launch *launch, CUstream handle)
{
    struct gt_choice choice = gt_choose(launch->op);
    if (gt_unlikely(choice.weight))
        launch->timer = gt_timing_begin(launch, handle, choice);
}

/* `size` and `group_size` are for the record. Returns whether the launch was counted. */
static inline bool gt_launch_end(struct gt_launch *launch, CUresult result, uint64_t bytes,
                                 uint64_t size, uint32_t group_size)
{
    if (gt_unlikely(!launch->stream))
        return false;
    bool accepted = result == CUDA_SUCCESS;
    uint64_t position = 0;
    if (gt_likely(accepted))
        position = gt_count(launch->op, launch->stream->queue, bytes);
    else
        gt_notice_error(launch->stream->context, result, launch->op);
    if (gt_unlikely(launch->timer)) {
        if (accepted)
            gt_timing_end(launch->timer, position, size, group_size);
        else
            gt_timing_cancel(launch->timer);
    }
    if (gt_unlikely(launch->awaited))
        gt_close_offer(launch->awaited, position);
    gt_end_turn(&launch->stream->turns);
    return accepted;
}

#endif
