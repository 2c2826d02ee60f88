/* A traced queue, and the parts that follow its packets.
 *
 * A timed kernel completes into a proxy signal of ours. If it had a signal of its own, that moves
 * to a barrier packet just behind it, a relay. So it is always the GPU that signals the
 * application, in the order that it would have, and nothing waits for a thread of ours. The hook
 * never writes to an application's signal.
 */
#ifndef GT_HSA_QUEUE_H
#define GT_HSA_QUEUE_H

#include "hook.h"

/* A timed launch. */
struct gt_timer {
    uint64_t proxy;
    uint64_t relayed; /* The application's signal, or 0. */
    struct gt_op *op;
    uint64_t position;
    uint64_t dispatch_ns;
    uint64_t workgroups;
    uint32_t group_size;
    uint32_t weight : 31;
    bool ordered : 1; /* It starts only once everything before it has ended. */
};

/* A ring in launch order. Timers from `collected` to `started` are running or not yet read. Those
 * from `reused` to `collected` hold the proxies that are free, so a queue has no more signals than
 * it once had timers running. */
struct gt_timers {
    struct gt_timer *ring;
    uint64_t mask;
    uint64_t reused;      /* The interceptor's own. */
    uint64_t started;     /* Release-stored by the interceptor. */
    uint64_t collected;   /* Release-stored under `lock`. */
    pthread_mutex_t lock; /* Among collectors. The interceptor is one only if the ring is full. */
};

/* The runtime runs a queue's interceptor on one thread at a time, though not always the same. */
struct gt_traced_queue {
    struct gt_hsa_queue *handle;
    uint64_t agent;
    uint32_t device;
    struct gt_queue *progress;
    struct gt_traced_queue *next; /* The poller's. */

    /* For a queue that is not intercepted: what to say if it is ever used. */
    const char *unseen_reason;
    uint64_t first_write_index;

    bool retired;                    /* The runtime has shut down under it. */
    struct gt_hsa_packet *rewritten; /* Room for `batch_limit` packets and their relays. */
    uint64_t batch_limit;
    uint64_t room_taken;
    struct gt_op *nameless;
    struct gt_escorted_queue *escorted; /* For escort.h's parts; NULL until they set it. */
    struct gt_timers timers;

    /* The latest of the application's signals whose fall to 0 shows that everything up to a
     * position has ended. The signal is 0 while the pair changes. */
    uint64_t milestone_signal;
    uint64_t milestone_position;
};

static inline struct gt_hsa_signal *gt_hsa_signal_at(uint64_t handle)
{
    return (struct gt_hsa_signal *)handle;
}

static inline bool gt_hsa_is_ordered(const struct gt_hsa_packet *packet)
{
    return packet->header >> GT_HSA_PACKET_HEADER_BARRIER & 1;
}

static inline uint64_t gt_hsa_write_index(const struct gt_hsa_queue *queue)
{
    return gt_load((const uint64_t *)((const char *)queue + GT_HSA_WRITE_INDEX_OFFSET));
}

/* packets.c */
void gt_hsa_intercept(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                      void *traced_queue, gt_hsa_writer writer);

/* While a dispatch is in hand: whether `count` packets of ours may be added beside it. */
bool gt_hsa_make_room(struct gt_traced_queue *queue, uint32_t count);

/* timers.c */
bool gt_hsa_timers_init(struct gt_timers *timers, uint32_t queue_size);
/* For the interceptor: a timer with only its proxy set, to be filled in and then started. NULL if
 * there is none to be had. */
struct gt_timer *gt_hsa_timer_next(struct gt_traced_queue *queue);
void gt_hsa_timer_start(struct gt_traced_queue *queue);
/* Records the launches that have ended, up to the first that has not. Returns how many. */
uint64_t gt_hsa_timers_collect(struct gt_traced_queue *queue);
/* Records all that have ended, and gives up on the rest. */
void gt_hsa_timers_settle(struct gt_traced_queue *queue);
/* Only once the GPU can no longer write to the proxies. */
void gt_hsa_timers_destroy(struct gt_timers *timers);

/* poller.c */
/* Returns false if the poller's thread cannot be started. */
bool gt_hsa_poller_start(void);
void gt_hsa_poller_add(struct gt_traced_queue *queue);
/* Returns NULL if `handle` is not traced. */
struct gt_traced_queue *gt_hsa_poller_remove(const struct gt_hsa_queue *handle);
/* There is something new to wait for. */
void gt_hsa_poller_wake(void);
/* Does now what the poller would do next. */
void gt_hsa_poll(void);
/* The last report of a queue that the poller no longer has. */
void gt_hsa_queue_finish(struct gt_traced_queue *queue);

/* signals.c: what is known of the application's signals. */
struct gt_app_signal;
/* NULL if there is no memory. Only for a signal that a packet in hand keeps alive. */
struct gt_app_signal *gt_hsa_signal_follow(uint64_t handle);
/* The signal's latest packet is a relay, or is the application's own. */
void gt_hsa_signal_relayed(struct gt_app_signal *signal, uint64_t dispatch_ns);
void gt_hsa_signal_passed(uint64_t handle);
/* Keeps a relayed kernel's time, for the application to ask for. */
void gt_hsa_signal_keep_time(const struct gt_timer *timer, struct gt_hsa_dispatch_time time);
/* Whether a followed signal has fallen to 0 or been destroyed. */
bool gt_hsa_signal_is_done(uint64_t handle);

#endif
