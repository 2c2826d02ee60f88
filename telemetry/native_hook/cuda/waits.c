/* Calls in which the host waits for the device, and so learns how far it has got. */
#include "calls.h"
#include "faults.h"

void gt_before_stream_wait(struct gt_stream_wait_call *call)
{
    if (!gt_counting())
        return;
    struct gt_stream *stream = gt_known_stream(call->stream);
    if (stream)
        call->drains = gt_mark(stream);
    if (stream && call->blocking)
        gt_store(&stream->watch.awaited, call->drains.position);
    if (call->blocking)
        call->begin_ns = gt_now_ns();
}

/* A null `context` means the current one. */
static void count_wait(const struct gt_context *context, uint64_t begin_ns)
{
    if (begin_ns && (context || (context = gt_context(NULL))))
        gt_waited(context->device, gt_now_ns() - begin_ns);
}

void gt_after_stream_wait(struct gt_stream_wait_call *call, CUresult result)
{
    struct gt_stream *stream = call->drains.stream;
    count_wait(stream ? stream->context : NULL, call->begin_ns);
    if (stream && result == CUDA_SUCCESS) {
        gt_mark_reached(call->drains);
    } else if (stream && result != CUDA_ERROR_NOT_READY) {
        gt_store(&stream->watch.awaited, 0);
        gt_notice_error(stream->context, result, NULL);
    }
}

void gt_before_event_wait(struct gt_event_wait_call *call)
{
    if (gt_counting())
        call->begin_ns = gt_now_ns();
}

/* The driver will not say whose event it is, so the wait is charged to the current device. */
void gt_after_event_wait(struct gt_event_wait_call *call, CUresult result)
{
    (void)result;
    count_wait(NULL, call->begin_ns);
}

void gt_before_context_wait(struct gt_context_wait_call *call)
{
    if (!gt_counting() || !(call->context = gt_context(call->handle)))
        return;
    call->ticket = gt_mark_context(call->context);
    call->begin_ns = gt_now_ns();
}

void gt_after_context_wait(struct gt_context_wait_call *call, CUresult result)
{
    count_wait(call->context, call->begin_ns);
    if (!call->context)
        return;
    gt_context_wait_ended(call->ticket, result == CUDA_SUCCESS);
    if (result != CUDA_SUCCESS)
        gt_notice_error(call->context, result, NULL);
}
