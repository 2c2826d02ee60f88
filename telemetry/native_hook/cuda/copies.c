#include "calls.h"

void gt_before_copy(struct gt_copy_call *call)
{
    struct gt_launch *launch = &call->launch;
    if (!call->copy.bytes || !gt_launch_begin(launch, call->stream))
        return;
    struct gt_route route = gt_route(&call->copy, launch->stream->context);
    bool may_block = call->blocking || route.pageable;
    uint8_t flags = (may_block ? GT_OP_UNTIMED : 0) | (route.pageable ? GT_OP_PAGEABLE : 0);
    launch->op = gt_copy_op(route.device, flags, route.direction, call->copy.bytes);
    if (may_block && route.direction == GT_DEVICE_TO_HOST) {
        /* It returns with the data, so all that came before it has ended. */
        call->drains = gt_mark(launch->stream);
        call->drains.position++;
    }
    bool on_device = route.direction != GT_HOST_TO_HOST;
    bool taken = on_device && gt_launch_offer(launch, call->stream, call->copy.bytes);
    if (may_block)
        call->begin_ns = gt_now_ns();
    else if (on_device && !taken)
        gt_launch_sample(launch, call->stream);
}

void gt_after_copy(struct gt_copy_call *call, CUresult result)
{
    uint64_t bytes = call->copy.bytes;
    if (!gt_launch_end(&call->launch, result, bytes, bytes, 0) || !call->begin_ns)
        return;
    gt_waited(call->launch.stream->context->device, gt_now_ns() - call->begin_ns);
    if (call->drains.stream)
        gt_mark_reached(call->drains);
}

void gt_before_copy_batch(struct gt_copy_batch_call *call)
{
    if (gt_launch_begin(&call->launch, call->stream) && gt_at_full())
        gt_withhold_copies(call->launch.stream);
}

/* A batch's copies run in any order, so none has a time of its own. */
void gt_after_copy_batch(struct gt_copy_batch_call *call, CUresult result)
{
    struct gt_stream *stream = call->launch.stream;
    if (!stream)
        return;
    gt_end_turn(&stream->turns);
    for (size_t i = 0; result == CUDA_SUCCESS && i < call->batch.count; i++) {
        struct gt_copy copy = gt_batched_copy(&call->batch, i);
        struct gt_route route = gt_route(&copy, stream->context);
        uint8_t flags = GT_OP_UNTIMED | (copy.size_unknown ? GT_OP_INEXACT : 0);
        gt_count(gt_copy_op(route.device, flags, route.direction, copy.bytes), stream->queue,
                 copy.bytes);
    }
}
