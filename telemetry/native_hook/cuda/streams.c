#include "streams.h"

#include <stdlib.h>

#include "calls.h"
#include "core/map.h"
#include "linked.h"
#include "probes.h"

static struct gt_map streams;
pthread_mutex_t gt_streams_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_stream *unused;
struct gt_stream *gt_working_streams;

/* Its address tells live threads apart. */
static GT_THREAD_LOCAL char this_thread;

static bool is_default(CUstream handle)
{
    return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

/* Default streams share their handles, so the context goes in bits that no address uses. */
static uint64_t default_key(CUstream handle, const struct gt_context *context)
{
    uintptr_t owner = handle == CU_STREAM_PER_THREAD ? (uintptr_t)&this_thread : 0;
    return (uint64_t)context->serial << 48 | owner;
}

static void retire(struct gt_stream *stream)
{
    gt_queue_close(stream->queue, stream->context->device);
    gt_add(&stream->generation, 1);
    if (stream->working) {
        struct gt_stream **link = &gt_working_streams;
        while (*link != stream)
            link = &(*link)->next;
        *link = stream->next;
        gt_store(&stream->working, false);
    }
    stream->next = unused;
    unused = stream;
}

static void sweep(bool (*visit)(uint64_t, void *, void *), void *argument)
{
    pthread_mutex_lock(&gt_streams_lock);
    size_t before = streams.count;
    gt_map_sweep(&streams, visit, argument);
    if (streams.count != before)
        gt_add_release(&gt_handles_epoch, 1);
    pthread_mutex_unlock(&gt_streams_lock);
}

static bool retire_if_owned(uint64_t key, void *value, void *owner)
{
    (void)key;
    struct gt_stream *stream = value;
    bool owned = stream->context == owner || stream->thread == owner;
    if (owned)
        retire(stream);
    return owned;
}

static void thread_ended(void *thread)
{
    if (gt_active())
        sweep(retire_if_owned, thread);
}

static void end_with_this_thread(struct gt_stream *stream)
{
    static pthread_key_t key;
    static bool has_key;
    has_key = has_key || pthread_key_create(&key, thread_ended) == 0;
    stream->thread = &this_thread;
    if (has_key)
        pthread_setspecific(key, &this_thread);
}

static struct gt_stream *new_stream(void)
{
    struct gt_stream *stream = aligned_alloc(_Alignof(struct gt_stream), sizeof *stream);
    if (stream)
        *stream = (struct gt_stream){0};
    return stream;
}

static struct gt_stream *add(uint64_t key, CUstream handle, struct gt_context *context)
{
    struct gt_stream *stream = unused ?: new_stream();
    if (!stream)
        return NULL;
    unused = stream->next;
    stream->key = key;
    stream->context = context;
    stream->device = context->device;
    stream->queue = gt_queue_open(context->device);
    stream->thread = NULL;
    stream->wait_ticket = 0;
    /* Another thread has no handle to a per-thread default stream. */
    stream->watch = (struct gt_watch){.handle = handle == CU_STREAM_LEGACY ? handle : NULL};
    if (handle == CU_STREAM_PER_THREAD)
        end_with_this_thread(stream);
    if (gt_map_put(&streams, key, stream))
        return stream;
    retire(stream);
    return NULL;
}

static struct gt_stream *meet(CUstream handle)
{
    CUcontext owner = NULL;
    if (!is_default(handle) && gt_driver.cuStreamGetCtx(handle, &owner) != CUDA_SUCCESS)
        return NULL;
    struct gt_context *context = gt_context(owner);
    if (!context)
        return NULL;
    uint64_t key = is_default(handle) ? default_key(handle, context) : (uintptr_t)handle;
    pthread_mutex_lock(&gt_streams_lock);
    struct gt_stream *stream = gt_map_get(&streams, key) ?: add(key, handle, context);
    pthread_mutex_unlock(&gt_streams_lock);
    return stream;
}

struct gt_stream *gt_known_stream(CUstream handle)
{
    if (!is_default(handle))
        return gt_map_get(&streams, (uintptr_t)handle);
    struct gt_context *context = gt_context(NULL);
    return context ? gt_map_get(&streams, default_key(handle, context)) : NULL;
}

/* Most threads keep to one stream. `context` is null unless it is a default one. */
static GT_THREAD_LOCAL struct latest {
    CUstream handle;
    CUcontext context;
    uint64_t epoch;
    struct gt_stream *stream;
} latest;

static void set_to_work(struct gt_stream *stream)
{
    pthread_mutex_lock(&gt_streams_lock);
    /* A program may be wrong enough to destroy a stream while it launches on it. */
    if (!stream->working && gt_map_get(&streams, stream->key) == stream) {
        stream->next = gt_working_streams;
        gt_working_streams = stream;
        gt_store(&stream->working, true);
    }
    pthread_mutex_unlock(&gt_streams_lock);
    gt_watch_start();
}

GT_RARE static struct gt_stream *look_up(CUstream handle, CUcontext context, uint64_t epoch)
{
    struct gt_stream *stream = gt_known_stream(handle) ?: meet(handle);
    if (!stream)
        return NULL;
    if (!gt_load(&stream->working))
        set_to_work(stream);
    latest = (struct latest){handle, context, epoch, stream};
    return stream;
}

struct gt_stream *gt_stream(CUstream handle)
{
    /* The driver is asked each time: the runtime has ways of its own to change the context. */
    CUcontext context = NULL;
    if (gt_likely(is_default(handle)))
        gt_driver.cuCtxGetCurrent(&context);
    uint64_t epoch = gt_load_acquire(&gt_handles_epoch);
    if (gt_likely(latest.handle == handle && latest.context == context && latest.epoch == epoch))
        return latest.stream;
    return look_up(handle, context, epoch);
}

void gt_forget_streams(struct gt_context *context)
{
    sweep(retire_if_owned, context);
}

static void forget(CUstream handle)
{
    pthread_mutex_lock(&gt_streams_lock);
    struct gt_stream *stream = gt_map_remove(&streams, (uintptr_t)handle);
    if (stream) {
        retire(stream);
        gt_add_release(&gt_handles_epoch, 1);
    }
    pthread_mutex_unlock(&gt_streams_lock);
    if (stream && gt_is_being_probed(stream))
        gt_await_probe();
}

void gt_after_create_stream(struct gt_create_stream_call *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !gt_tracing())
        return;
    forget(*call->stream); /* The handle may come from a context that is only now ending. */
    struct gt_stream *stream = meet(*call->stream);
    /* Only now is it safe to probe: a stream that was made unseen may be destroyed unseen. */
    if (stream)
        gt_store(&stream->watch.handle, *call->stream);
    gt_redirect_linked();
}

/* Beforehand, since another thread may be given the handle as soon as the driver has it back. */
void gt_before_destroy_stream(struct gt_destroy_stream_call *call)
{
    if (gt_active() && call->stream)
        forget(call->stream);
}

void gt_each_working_stream(void (*visit)(struct gt_stream *, void *), void *argument)
{
    pthread_mutex_lock(&gt_streams_lock);
    for (struct gt_stream *stream = gt_working_streams; stream; stream = stream->next)
        visit(stream, argument);
    pthread_mutex_unlock(&gt_streams_lock);
}
