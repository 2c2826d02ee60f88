/* The driver's streams, each reported as a queue. A default stream gets one when first used. */
#ifndef GT_CUDA_STREAMS_H
#define GT_CUDA_STREAMS_H

#include "contexts.h"
#include "strata.h"
#include "turns.h"
#include "watch.h"

/* Reused but never freed, since timed launches outlive their stream. */
struct gt_stream {
    /* All that a launch needs, in one cache line. */
    _Alignas(64) struct gt_queue *queue;
    uint32_t device;
    struct gt_turns turns;
    struct gt_trail trail;

    struct gt_context *context;
    uint64_t generation; /* Rises when the stream ends. */
    const void *thread;  /* Whose per-thread default stream it is. */
    uint64_t wait_ticket, wait_position;
    uint64_t unfinished_in_pass; /* The poller's. */
    uint64_t key;
    bool working;           /* It has been given work. */
    struct gt_stream *next; /* Among the working, or among the unused. */
    struct gt_watch watch;
};

/* Taken before the map's own. It keeps a queue from being closed while its progress is noted. */
extern pthread_mutex_t gt_streams_lock;
/* Frameworks make a hundred streams and use one, and a wait for the context must stay cheap. */
extern struct gt_stream *gt_working_streams;

/* A point in a stream's work. It does no harm once the stream has ended. */
struct gt_stream_mark {
    struct gt_stream *stream;
    uint64_t generation;
    uint64_t position;
};

/* NULL if the handle, or for a default stream the current context, is not valid. */
struct gt_stream *gt_stream(CUstream handle);

/* NULL unless gt_stream has returned it before. */
struct gt_stream *gt_known_stream(CUstream handle);

/* Marks all that has been submitted so far. */
static inline struct gt_stream_mark gt_mark(struct gt_stream *stream)
{
    return (struct gt_stream_mark){stream, gt_load(&stream->generation),
                                   gt_queue_position(stream->queue)};
}

void gt_mark_reached(struct gt_stream_mark mark);
void gt_mark_waiting_since(struct gt_stream_mark mark, uint64_t dispatch_ns);
void gt_mark_timer(struct gt_stream_mark mark, enum gt_timer_state state, const struct gt_op *op);

/* The same for every stream of a context. A later ticket supersedes an earlier one. */
uint64_t gt_mark_context(struct gt_context *context);
void gt_context_wait_ended(uint64_t ticket, bool reached);

/* Calls `visit` under the streams' lock, so it must not call the driver. */
void gt_each_working_stream(void (*visit)(struct gt_stream *, void *), void *argument);

void gt_forget_streams(struct gt_context *context);

#endif
