#include "calls.h"

/* The blocking form of a fill waits for the device only if the host can read the memory. */
static bool host_can_read(CUdeviceptr address)
{
    struct gt_pointer pointer = gt_pointer(address);
    return pointer.type != CU_MEMORYTYPE_DEVICE || pointer.managed;
}

void gt_before_fill(struct gt_fill_call *call)
{
    struct gt_launch *launch = &call->launch;
    if (!call->bytes || !gt_launch_begin(launch, call->stream))
        return;
    bool blocks = call->blocking && host_can_read(call->address);
    uint32_t device = launch->stream->context->device;
    launch->op = gt_fill_op(device, blocks ? GT_OP_UNTIMED : 0, call->bytes);
    bool taken = gt_launch_offer(launch, call->stream, call->bytes);
    if (blocks)
        call->begin_ns = gt_now_ns();
    else if (!taken)
        gt_launch_sample(launch, call->stream);
}

void gt_after_fill(struct gt_fill_call *call, CUresult result)
{
    if (gt_launch_end(&call->launch, result, call->bytes, call->bytes, 0) && call->begin_ns)
        gt_waited(call->launch.op->device, gt_now_ns() - call->begin_ns);
}
