/* Streams, events and capture. */
#include "stub.h"

/* A stream takes this long to move on to each event, kernel or copy. */
enum {
    HAND_OVER_NS = 1300
};

struct CUevent_st {
    CUcontext context;
    unsigned life;
    unsigned pending;
    uint64_t stamp_ns;
};

struct work {
    uint64_t submitted_ns, duration_ns;
    CUevent event;
    const uint32_t *word; /* With `value`, holds the stream. */
    uint32_t value;
    bool faults;
    void *ticket; /* The observer's. */
    struct work *next;
};

static CUstream streams;
static const struct stub_observer *observer;
static _Thread_local CUstream per_thread;
static _Thread_local CUstreamCaptureMode capture_mode;

static CUstream make_stream(CUcontext context)
{
    CUstream stream = calloc(1, sizeof *stream);
    *stream = (struct CUstream_st){.context = context, .next = streams};
    return streams = stream;
}

CUstream find_stream(CUstream handle)
{
    CUcontext context = current_context();
    if (handle > CU_STREAM_PER_THREAD && !handle->context)
        violation("a destroyed stream was used");
    if (handle > CU_STREAM_PER_THREAD || !context)
        return handle > CU_STREAM_PER_THREAD ? handle : NULL;
    CUstream *slot = handle == CU_STREAM_PER_THREAD ? &per_thread : &context->legacy;
    if (!*slot || (*slot)->context != context)
        *slot = make_stream(context);
    return *slot;
}

static CUresult fault_of(CUstream stream)
{
    return stream->context ? stream->context->fault : CUDA_SUCCESS;
}

static bool finish_first(CUstream stream, uint64_t now_ns)
{
    struct work *work = stream->first;
    if (work->word && (int32_t)(gt_load(work->word) - work->value) < 0)
        return false;
    uint64_t start_ns = gt_max(stream->free_at_ns, work->word ? now_ns : work->submitted_ns);
    if (start_ns + work->duration_ns > now_ns)
        return false;
    if (work->faults && stream->context)
        stream->context->fault = ILLEGAL_ADDRESS;
    stream->free_at_ns = start_ns + work->duration_ns;
    if (work->ticket)
        observer->finished(work->ticket, stream->free_at_ns);
    if (work->event) {
        work->event->stamp_ns = stream->free_at_ns;
        work->event->pending--;
    }
    stream->first = work->next;
    free(work);
    return true;
}

void advance_streams(void)
{
    uint64_t now_ns = gt_now_ns();
    for (CUstream stream = streams; stream; stream = stream->next)
        while (stream->first && !fault_of(stream) && finish_first(stream, now_ns))
            continue;
}

static void pause_driver(void)
{
    unlock_driver(NULL);
    gt_sleep_ns(20 * GT_MICROSECOND);
    lock_driver();
}

void wait_for_stream(CUstream stream)
{
    while (stream->first && !fault_of(stream))
        pause_driver();
}

void wait_for_context(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            wait_for_stream(stream);
}

void drop_streams(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            *stream = (struct CUstream_st){.next = stream->next};
}

static CUresult enqueue(CUstream stream, struct work work)
{
    if (!stream)
        return INVALID_CONTEXT;
    if (fault_of(stream))
        return fault_of(stream);
    if (stream->capture)
        violation("an event or a wait went into the program's graph");
    work.submitted_ns = gt_now_ns();
    struct work *copy = memcpy(malloc(sizeof work), &work, sizeof work);
    *(stream->first ? &stream->last->next : &stream->first) = copy;
    stream->last = copy;
    return CUDA_SUCCESS;
}

CUresult submit(CUstream handle, struct CUgraphNode_st node)
{
    CUstream stream = find_stream(handle);
    if (stream && stream->capture) {
        add_node(stream->capture, node);
        return CUDA_SUCCESS;
    }
    void *ticket = stream && observer ? observer->submitted(stream, &node) : NULL;
    return enqueue(stream, (struct work){.duration_ns = HAND_OVER_NS + node.duration_ns,
                                         .faults = node.faults,
                                         .ticket = ticket});
}

API stub_observe(const struct stub_observer *new_observer)
{
    LOCKED;
    observer = new_observer;
    return breaks_capture() ? CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

API stub_find_stream(CUstream handle, CUstream *stream)
{
    LOCKED;
    return (*stream = find_stream(handle)) ? CUDA_SUCCESS : INVALID_CONTEXT;
}

API cuStreamCreate(CUstream *stream, unsigned flags)
{
    LOCKED;
    if (!current_context())
        return INVALID_CONTEXT;
    *stream = make_stream(current_context());
    return CUDA_SUCCESS;
}

/* Its work runs on. */
API cuStreamDestroy_v2(CUstream stream)
{
    LOCKED;
    stream->context = NULL;
    return CUDA_SUCCESS;
}

API cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    LOCKED;
    *context = find_stream(stream)->context;
    return CUDA_SUCCESS;
}

API cuStreamSynchronize(CUstream stream)
{
    LOCKED;
    wait_for_stream(find_stream(stream));
    return fault_of(find_stream(stream));
}

__attribute__((visibility("default"))) int stub_stream_queries;

/* The legacy stream is taken to wait for every other, as it does for the blocking ones. */
API cuStreamQuery(CUstream handle)
{
    gt_add(&stub_stream_queries, 1);
    linger("STUB_QUERY_MS");
    LOCKED;
    CUstream stream = find_stream(handle);
    if (!stream || breaks_capture())
        return stream ? CAPTURE_UNSUPPORTED : INVALID_CONTEXT;
    bool busy = false;
    for (CUstream each = streams; each; each = each->next) {
        if (each != stream && (!each->context || stream != each->context->legacy))
            continue;
        if (each->capture) {
            each->capture_invalidated = true;
            return CAPTURE_UNSUPPORTED;
        }
        busy |= each->first != NULL;
    }
    return fault_of(stream) ?: busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

API cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(stream ?: CU_STREAM_PER_THREAD);
}

API cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags)
{
    if (getenv("STUB_SLOW_GATES"))
        gt_sleep_ns(300 * GT_MICROSECOND);
    LOCKED;
    if (getenv("STUB_NO_MEMORY_OPERATIONS"))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (find_stream(stream) && find_stream(stream)->lent_to_graphics)
        violation("a wait went into a graphics API's command buffer");
    return enqueue(find_stream(stream), (struct work){.word = (void *)word, .value = value});
}

bool breaks_capture(void)
{
    bool broke = false;
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->capture && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
            broke = stream->capture_invalidated = true;
    return broke;
}

API cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode earlier = capture_mode;
    capture_mode = *mode;
    *mode = earlier;
    return CUDA_SUCCESS;
}

API cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    LOCKED;
    CUstream stream = find_stream(handle);
    *status = stream && stream->capture;
    return stream ? CUDA_SUCCESS : INVALID_CONTEXT;
}

API cuEventCreate(CUevent *event, unsigned flags)
{
    LOCKED;
    CUcontext context = current_context();
    if (!context)
        return INVALID_CONTEXT;
    *event = calloc(1, sizeof **event);
    **event = (struct CUevent_st){.context = context, .life = context->life};
    return CUDA_SUCCESS;
}

static CUevent check(CUevent event)
{
    if (event->life != event->context->life)
        violation("an event was used after its context ended");
    return event;
}

API cuEventRecord(CUevent event, CUstream handle)
{
    LOCKED;
    CUstream stream = find_stream(handle);
    if (!stream || stream->context != check(event)->context)
        return INVALID_HANDLE;
    event->pending++;
    return enqueue(stream, (struct work){.duration_ns = HAND_OVER_NS, .event = event});
}

API cuEventQuery(CUevent event)
{
    LOCKED;
    if (breaks_capture())
        return CAPTURE_UNSUPPORTED;
    return check(event)->context->fault ?: event->pending ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

API cuEventSynchronize(CUevent event)
{
    LOCKED;
    while (check(event)->pending && !event->context->fault)
        pause_driver();
    return event->context->fault;
}

API cuEventElapsedTime(float *ms, CUevent first, CUevent second)
{
    LOCKED;
    if (check(first)->pending || check(second)->pending)
        return CUDA_ERROR_NOT_READY;
    *ms = (int64_t)(second->stamp_ns - first->stamp_ns) / 1e6;
    return CUDA_SUCCESS;
}
