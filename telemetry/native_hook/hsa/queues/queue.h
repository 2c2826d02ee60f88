/* A traced queue, and the parts that follow its packets.
 *
 * Packets reach us by one of two routes: the runtime's intercept queue, or our own hold on a plain
 * queue's write index and doorbell. A timed kernel with no signal is given a proxy signal of ours.
 * One with a signal of its own lends us that signal's stamps, and one that shares its signal hands
 * it to a relay. So it is always the GPU that signals the application, in the order that it would
 * have, and nothing waits for a thread of ours.
 */
#ifndef GT_HSA_QUEUE_H
#define GT_HSA_QUEUE_H

#include "packet.h"
#include "signals.h"

/* The values of a proxy. */
enum {
    GT_PROXY_PENDING = 1,
    GT_PROXY_ENDED = 0,
    GT_PROXY_GIVEN_UP = -1, /* A borrowed signal will never tell of this kernel. */
};

/* A timed launch. Each keeps its proxy from one launch to the next. */
struct gt_timer {
    struct gt_timer *next;
    uint64_t proxy;
    struct gt_app_signal *signal; /* Borrowed or relayed; NULL if the kernel has none. */
    struct gt_op *op;
    uint64_t position;
    uint64_t dispatch_ns;
    uint64_t bytes;
    struct gt_choice choice;
    bool borrows;
    struct gt_hsa_packet dispatch;
};

/* A list in launch order. Those before `collected` are free, and those after it are running or not
 * yet read. So a queue has no more timers than it once had running. */
struct gt_timers {
    /* For whoever holds the queue. */
    struct gt_timer *oldest;
    struct gt_timer *newest;
    struct gt_timer *free_until; /* What `collected` was when last looked at. */
    uint32_t count, limit;

    pthread_mutex_t lock __attribute__((aligned(64))); /* Among collectors. */
    struct gt_timer *collected;                        /* Release-stored. */
};

/* A packet of the application's whose signal shows how far the queue has got. */
struct gt_milestone {
    struct gt_app_signal *signal;
    uint64_t use;
    uint64_t position;
    bool passes_all; /* Once it has ended, so has every launch up to `position`. */
    bool holds_one;  /* Until then, one of those is unfinished. */
    bool is_gate;    /* A barrier waits for the signal, and so does every later launch. */
};

enum {
    GT_MILESTONES = 64,
};

/* What is known of the launches that are not timed. */
struct gt_flight {
    /* For whoever holds the queue. */
    uint16_t *op_numbers; /* Of the latest launches, by position. */
    uint64_t mask;
    uint64_t barred_position; /* At the last packet that may be waiting for something else. */
    uint64_t milestone_count; /* Release-stored. */
    struct gt_milestone milestones[GT_MILESTONES];

    /* The poller's. */
    struct gt_milestone watched;
    uint64_t watched_since_ns;
    struct gt_milestone gate;            /* The first that is closed. */
    uint64_t opened_position, opened_ns; /* Of the one before. */
    uint64_t still_finished, still_bound, still_ns, looked_ns;
};

/* The hook's hold on a plain queue. */
struct gt_doorbell {
    pthread_mutex_t lock;
    bool held;
    bool may_insert;
    uint64_t reserved;  /* The write index that the application sees. */
    uint64_t published; /* The one that the GPU sees. */
    uint64_t rung;      /* One past the highest index for which the application has rung. */
    uint64_t read;      /* The read index when last looked at, which is dear: the GPU writes it. */
    uint64_t batch_end; /* Of the packets in hand, with the room taken behind them; or 0. */
    struct gt_hsa_packet *unwrapped; /* For a batch that runs over the ring's end. */
    /* The poller's: since when packets have stood written and not rung for, and from which on. */
    uint64_t unrung_since_ns, first_unrung;
};

enum gt_route {
    GT_ROUTE_NONE,
    GT_ROUTE_INTERCEPT,
    GT_ROUTE_DOORBELL,
};

/* On either route a queue is held by one thread at a time, though not always the same. */
struct gt_traced_queue {
    struct gt_hsa_queue *handle;
    uint64_t agent;
    uint32_t device;
    enum gt_route route;
    struct gt_queue *progress;
    bool stamped;   /* Its profiling is on. */
    bool retired;   /* No longer followed, but not destroyed: the GPU may still run it. */
    bool read_back; /* The application may look at a packet's signal after submitting it. */
    struct gt_escorted_queue *escorted; /* For escort.h's parts; NULL until they set it. */
    struct gt_app_signal *last_signal;  /* For gt_hsa_signal_after. */

    struct gt_hsa_packet *rewritten;
    uint64_t rewritten_capacity;
    uint64_t room_needed; /* By the packets in hand, with those that may be added. */

    struct gt_doorbell doorbell;
    struct gt_timers timers;
    struct gt_flight flight;
    struct gt_hsa_recent_kernels kernels;

    struct gt_traced_queue *next; /* The poller's. */
    /* For a queue with no route: what to say if it is ever used. */
    const char *unseen_reason;
    uint64_t first_write_index;
};

/* queues.c and newer_queues.c */

/* Follows a queue that has just been made. With a reason, its packets are left unseen. */
void gt_hsa_trace_queue(struct gt_hsa_queue *handle, uint64_t agent, uint32_t type,
                        const char *unseen_reason);
/* GT_HOST for a queue that is not followed. */
uint32_t gt_hsa_device_of_queue(const struct gt_hsa_queue *handle);
void gt_hsa_attach_newer_queues(struct gt_hsa_table *amd);

/* packets.c */

struct gt_hsa_batch {
    const struct gt_hsa_packet *packets;
    uint64_t count;
};
/* Follows packets that the GPU has not seen, and returns those to give it in their place. `index`
 * is that of the first. */
struct gt_hsa_batch gt_hsa_rewrite(struct gt_traced_queue *queue, struct gt_hsa_batch batch,
                                   uint64_t index);
void gt_hsa_intercept(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                      void *traced_queue, gt_hsa_writer writer);
/* While a dispatch is in hand: whether `count` packets of ours may be added beside it. */
bool gt_hsa_make_room(struct gt_traced_queue *queue, uint32_t count);

/* doorbell.c, hold.c and write_index.c */

void gt_hsa_attach_doorbells(void);
void gt_hsa_attach_write_indexes(void);
/* For a queue that the application has yet to be given. Returns false if there is no memory. */
bool gt_hsa_doorbell_hold(struct gt_traced_queue *queue, bool may_insert);
/* Gives the queue its write index back. Does nothing if it is not held. */
void gt_hsa_doorbell_release(struct gt_traced_queue *queue);
/* As that, with the lock held, for a queue that lives on. */
void gt_hsa_doorbell_give_up(struct gt_traced_queue *queue, const char *reason);
/* The held queue with this handle or doorbell signal; NULL if there is none. */
struct gt_traced_queue *gt_hsa_doorbell_find(uint64_t handle);
/* As that, and locks it. */
struct gt_traced_queue *gt_hsa_doorbell_lock(uint64_t handle);
bool gt_hsa_doorbell_make_room(struct gt_traced_queue *queue, uint32_t count);
/* For the poller. Returns whether a packet lacks either its writing or its ring. */
bool gt_hsa_doorbell_poll(struct gt_traced_queue *queue);

/* senders.c */

/* After the doorbells, since it must see the write index that the application sees. */
void gt_hsa_attach_senders(void);
uint32_t gt_hsa_parent_of_packet(const struct gt_traced_queue *queue, uint64_t index);

/* timers.c */

bool gt_hsa_timers_init(struct gt_timers *timers, uint32_t queue_size);
/* For whoever holds the queue: a timer to be filled in and then started; NULL if none is free. */
struct gt_timer *gt_hsa_timer_next(struct gt_traced_queue *queue);
void gt_hsa_timer_start(struct gt_traced_queue *queue, struct gt_timer *timer);

struct gt_collection {
    uint64_t count;
    /* Of the first launch that has not ended; 0 if there is none. */
    uint64_t pending_position, pending_since_ns;
};
/* Records the launches that have ended, up to the first that has not. */
struct gt_collection gt_hsa_timers_collect(struct gt_traced_queue *queue);
/* Records all that have ended, and gives up on the rest. */
void gt_hsa_timers_settle(struct gt_traced_queue *queue);
/* Only once the GPU can no longer write to the proxies. */
void gt_hsa_timers_destroy(struct gt_timers *timers);

/* flight.c and milestones.c */

bool gt_hsa_flight_init(struct gt_flight *flight, uint32_t queue_size);
/* For whoever holds the queue: `packet` has been counted, and goes to the GPU with `signal`. */
void gt_hsa_milestone_add(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet,
                          struct gt_app_signal *signal);
/* Likewise, before that, for a packet that is not a dispatch. */
void gt_hsa_milestone_add_gates(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet);
/* For the poller: updates the flight's `watched` and `gate`. Returns whether any is ahead. */
bool gt_hsa_milestones_watch(struct gt_traced_queue *queue, uint64_t now_ns);
/* For the poller: publishes the work in flight, and returns whether any is being waited for. */
bool gt_hsa_flight_poll(struct gt_traced_queue *queue, struct gt_collection timed);

/* poller.c */

/* Returns false if the poller's thread cannot be started. */
bool gt_hsa_poller_start(void);
void gt_hsa_poller_add(struct gt_traced_queue *queue);
/* Returns NULL if `handle` is not traced. With NULL, it takes any queue. */
struct gt_traced_queue *gt_hsa_poller_remove(const struct gt_hsa_queue *handle);
/* There is something new to wait for. */
void gt_hsa_poller_wake(void);
/* Collects every queue's timers now. */
void gt_hsa_poller_collect(void);
/* After a long wait, since the program may end before the poller's next look. */
void gt_hsa_poller_catch_up(void);

/* faults.c */

void gt_hsa_attach_faults(void);
/* Returns what to give the runtime in place of a queue's error callback. Its data stays as is. */
void *gt_hsa_overhear(void *on_error);

/* routes.c */

/* Chooses the route for this runtime, and says so if it is not the usual one. */
enum gt_route gt_hsa_choose_route(const struct gt_hsa_table *amd);
/* NULL unless something in the environment rules the doorbell route out. */
const char *gt_hsa_reason_against_doorbells(void);

#endif
