#include "capture.h"

#include "calls.h"
#include "probes.h"

GT_HOT uint32_t gt_open_captures;

bool gt_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return gt_driver.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void gt_before_begin_capture(struct gt_begin_capture_call *call)
{
    (void)call;
    gt_add(&gt_open_captures, 1);
    if (gt_active())
        gt_await_probe();
}

void gt_after_begin_capture(struct gt_begin_capture_call *call, CUresult result)
{
    (void)call;
    if (result != CUDA_SUCCESS)
        gt_subtract(&gt_open_captures, 1);
}

void gt_before_end_capture(struct gt_end_capture_call *call)
{
    call->was_capturing = gt_active() && gt_captured(call->stream);
}

/* The result says little: a failed call ends an invalidated capture, but not another thread's. */
void gt_after_end_capture(struct gt_end_capture_call *call, CUresult result)
{
    (void)result;
    if (call->was_capturing && !gt_is_capturing(call->stream))
        gt_subtract(&gt_open_captures, 1);
}
