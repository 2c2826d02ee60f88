#include "probes.h"

#include "capture.h"
#include "faults.h"

/* For each context and beat, since every call contends for the driver's lock. */
enum {
    MOST_PROBES = 4,
};

/* Held for the length of a probe, and taken before the streams' lock. */
static pthread_mutex_t probing = PTHREAD_MUTEX_INITIALIZER;
static const struct gt_stream *probed;

struct probe {
    struct gt_context *context;
    struct gt_stream_mark mark;
    CUstream handle;
};

bool gt_is_being_probed(const struct gt_stream *stream)
{
    return gt_load(&probed) == stream;
}

void gt_await_probe(void)
{
    pthread_mutex_lock(&probing);
    pthread_mutex_unlock(&probing);
}

static void choose(struct gt_stream *stream, void *argument)
{
    struct probe *probe = argument;
    struct gt_watch *watch = &stream->watch;
    if (probe->handle || stream->context != probe->context || !watch->probe_due ||
        gt_in_a_call(&stream->turns))
        return;
    probe->mark = gt_mark(stream);
    probe->handle = watch->handle;
    watch->probe_due = false;
    watch->since_probe_ns = 0;
    /* Until we hear otherwise: a hang can hold the lock that the probe needs. */
    watch->busy_position = probe->mark.position;
    gt_store(&probed, stream);
}

static void disregard(struct gt_stream *stream, void *probed_stream)
{
    if (stream == probed_stream)
        stream->watch.busy_position = 0;
}

static CUresult ask(const struct probe *probe)
{
    struct gt_visit visit = gt_enter(probe->context->handle);
    /* In case a capture began in some way that we do not wrap. */
    CUstreamCaptureStatus capture;
    CUresult result = visit.entered ? gt_driver.cuStreamIsCapturing(probe->handle, &capture)
                                    : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_SUCCESS)
        result = capture == CU_STREAM_CAPTURE_STATUS_NONE ? gt_driver.cuStreamQuery(probe->handle)
                                                          : CUDA_ERROR_NOT_SUPPORTED;
    gt_leave(visit);
    return result;
}

static bool probe_one(struct gt_context *context)
{
    struct probe probe = {.context = context};
    pthread_mutex_lock(&probing);
    /* A query invalidates its stream's capture, which any stream may join at any moment. */
    if (!gt_load(&gt_open_captures))
        gt_each_working_stream(choose, &probe);
    CUresult result = probe.handle ? ask(&probe) : CUDA_ERROR_NOT_READY;
    gt_store(&probed, NULL);
    pthread_mutex_unlock(&probing);

    if (result == CUDA_SUCCESS) {
        gt_mark_reached(probe.mark);
    } else if (result != CUDA_ERROR_NOT_READY) {
        gt_each_working_stream(disregard, probe.mark.stream);
        gt_notice_error(context, result, NULL);
    }
    return probe.handle;
}

void gt_probe_streams(struct gt_context *context)
{
    for (int i = 0; i < MOST_PROBES && probe_one(context); i++)
        continue;
}
