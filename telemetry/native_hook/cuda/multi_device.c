/* One cooperative launch on several devices. It is not timed: each part waits for the other
 * devices, and the events would take that in. */
#include <string.h>

#include "calls.h"
#include "kernels.h"

void gt_before_multi_device(struct gt_multi_device_call *call)
{
    if (!call->launches || call->count > GT_MAX_DEVICES || !gt_tracing() || !gt_counting())
        return;
    for (unsigned i = 0; i < call->count; i++) {
        /* The driver refuses the default stream here. */
        CUstream handle = call->launches[i].hStream;
        if (handle && !gt_captured(handle) && (call->streams[i] = gt_stream(handle)))
            gt_take_turn(&call->streams[i]->turns);
    }
}

static void count(CUfunction function, struct gt_stream *stream)
{
    const char *name = gt_kernel_name(function);
    struct gt_op *op =
        gt_named_op(GT_OP_KERNEL, stream->context->device, GT_OP_UNTIMED, 0, name, strlen(name));
    gt_count(op, stream->queue, 0);
}

void gt_after_multi_device(struct gt_multi_device_call *call, CUresult result)
{
    for (unsigned i = 0; i < GT_MAX_DEVICES; i++) {
        if (!call->streams[i])
            continue;
        if (result == CUDA_SUCCESS)
            count(call->launches[i].function, call->streams[i]);
        gt_end_turn(&call->streams[i]->turns);
    }
}
