/* A timer is a gate and a pair of events. Each context has a pool of them. */
#ifndef GT_CUDA_TIMERS_H
#define GT_CUDA_TIMERS_H

#include "device_clock.h"
#include "gate.h"
#include "streams.h"

struct gt_timer {
    struct gt_timer_pool *pool;
    struct gt_gate gate;
    CUevent begin, end;
    CUstream stream;
    uint64_t opened_ns; /* Nothing behind the gate ran before this. */

    /* The launch that it is timing. */
    struct gt_op *op;
    uint32_t calls_entered; /* On its stream, as it began. */
    bool first_of_graph;
    uint64_t started_ns; /* When the launch was handed to the driver. */
    struct gt_stream_mark mark;
    struct gt_record record;
    uint64_t since_ns; /* Its dispatch, or when its stream was last seen to wait for others. */

    struct gt_timer *next;
};

struct gt_timer_list {
    struct gt_timer *first, *last;
};

struct gt_timer_pool {
    struct gt_context *context;
    uint32_t *words;
    CUdeviceptr words_on_device;
    uint32_t stalls_in_a_row;

    pthread_mutex_t lock; /* For these three. */
    uint32_t made;
    struct gt_timer *unused;
    struct gt_timer_list submitted;

    /* The poller's. */
    struct gt_timer_list running;
    struct gt_device_clock clock;
};

enum gt_pool_outcome {
    GT_POOL_READY,
    GT_POOL_NOT_YET, /* For want of memory, say. Another try goes on from where this one got to. */
    GT_POOL_REFUSED, /* The device cannot have gates. */
};

/* Sets the context's `timers` if it succeeds. For one thread at a time. */
enum gt_pool_outcome gt_make_timer_pool(struct gt_context *context);
/* For when the context has ended, and has taken all that the driver gave us. */
void gt_free_timer_pool(struct gt_timer_pool *pool);

/* NULL if all are in use. */
struct gt_timer *gt_take_timer(struct gt_timer_pool *pool);
void gt_return_timer(struct gt_timer *timer);

/* Shuts the gate and queues the first event. */
bool gt_timer_start(struct gt_timer *timer, CUstream stream);

enum gt_bracket {
    GT_BRACKET_TIGHT,
    GT_BRACKET_STALLED, /* The stream waited at the gate until the watchdog came. */
    GT_BRACKET_FAILED,
};

/* Queues the second event and opens the gate. */
enum gt_bracket gt_timer_stop(struct gt_timer *timer);

static inline void gt_append_timer(struct gt_timer_list *list, struct gt_timer *timer)
{
    timer->next = NULL;
    *(list->first ? &list->last->next : &list->first) = timer;
    list->last = timer;
}

#endif
