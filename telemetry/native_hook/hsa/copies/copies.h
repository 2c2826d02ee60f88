/* How the parts that follow asynchronous copies see each other.
 *
 * A copy is timed in one of two ways, and only at GT_LEVEL_FULL.
 *
 * In place: a DMA engine stamps the application's own signal, in fields that only the next copy
 * with that signal changes. We read them before that copy, so the application is signalled by the
 * GPU and never waits for us. Nearly all of HIP's copies go this way.
 *
 * By proxy: a shared signal has room for only one copy's stamps, and a kernel or the CPU puts them
 * where any packet may overwrite them. Such a copy gets a pooled signal of ours, and a thread
 * forwards its end to the application's.
 */
#ifndef GT_HSA_COPIES_H
#define GT_HSA_COPIES_H

#include "hsa/stamps.h"

struct gt_copy {
    struct gt_op *op; /* NULL if it is not counted. */
    uint64_t bytes;
    uint64_t signal; /* What the runtime is to be given. */
    bool by_dma;     /* As far as can be told before the call. */
    bool lost;       /* It was to be timed, but no timer could be had. */
    struct gt_copy_timer *timer;
};

/* copies.c */
/* With the ends as the caller names them. */
struct gt_op *gt_hsa_async_copy_op(const void *destination, uint32_t to, const void *source,
                                   uint32_t from, uint8_t flags, uint64_t bytes);

/* blocking_copies.c, batch_copies.c */
void gt_hsa_attach_blocking_copies(void);
void gt_hsa_attach_batch_copies(struct gt_hsa_table *amd);

/* copy_signals.c */
struct gt_copy_signal {
    uint64_t handle;
    struct gt_copy_timer *in_place;
    uint32_t unforwarded;
    struct gt_hsa_copy_time time; /* Of the last copy, if that went by proxy; otherwise zeros. */
};
/* Whether a copy with this signal can be timed. */
bool gt_copy_signal_is_plain(uint64_t signal);
/* The application's signal is about to go to a copy that is not timed. */
void gt_copy_signal_pass(uint64_t signal);
/* Forwards the copies with this signal that have ended. */
void gt_copy_signal_catch_up(uint64_t signal);
/* False unless the signal's last copy went by proxy. */
bool gt_copy_signal_kept_time(uint64_t signal, struct gt_hsa_copy_time *time);
/* These two need the lock. The first gives NULL if there is no memory. */
struct gt_copy_signal *gt_copy_signal_follow(uint64_t handle);
void gt_copy_signals_clear(void);

/* copy_timers.c */
/* Guards timers and signals. It is never held while a copy is submitted. */
extern pthread_mutex_t gt_copy_lock;
/* Before the runtime's call. May set `timer` or `lost`, and change `signal`. */
void gt_copy_timer_start(struct gt_copy *copy);
/* After it, if there is a timer. */
void gt_copy_timer_submitted(struct gt_copy_timer *timer, bool accepted);

enum gt_copy_activity {
    GT_COPIES_IDLE,
    GT_COPIES_IN_PLACE,   /* Some are in flight, and nobody waits for us. */
    GT_COPIES_FORWARDING, /* The application may be waiting for us. */
};
/* Settles the copies that have ended: those by proxy, and with `all` the rest too. */
enum gt_copy_activity gt_copy_timers_collect(bool all);
void gt_copy_timers_detach(void);

/* These four need the lock. */
/* Records the signal's copy in place, if it has ended. If not, `leaving` gives it up. */
void gt_copy_timers_settle(struct gt_copy_signal *signal, bool leaving);
void gt_copy_timers_forward(void);
/* Its copies by proxy will be forwarded to nobody. */
void gt_copy_timers_disown(struct gt_copy_signal *signal);
/* No more copies will be timed. */
void gt_copy_timers_stop(void);

/* copy_pool.c. All need the lock. */
struct gt_copy_timer {
    struct gt_copy_timer *next;
    struct gt_copy_signal *signal; /* The application's; NULL once it is no longer ours to touch. */
    struct gt_op *op;              /* NULL once the promise is settled. */
    uint64_t proxy;                /* Made when first needed, and kept for the timer's next use. */
    uint64_t bytes;
    uint64_t dispatch_ns;
    uint32_t parent;
    uint64_t earlier_stamp; /* What the signal's last copy left in it. */
    enum {
        GT_COPY_SUBMITTING,
        GT_COPY_ACCEPTED,
        GT_COPY_REFUSED,
    } state;
};
/* NULL if all are in use. */
struct gt_copy_timer *gt_copy_timer_take(bool with_proxy);
void gt_copy_timer_give_back(struct gt_copy_timer *timer);
/* Settles the promise with the stamps on `signal`. Returns their time, or zeros. */
struct gt_hsa_copy_time gt_copy_timer_record(struct gt_copy_timer *timer, uint64_t signal);
void gt_copy_timer_abandon(struct gt_copy_timer *timer, enum gt_loss cause);
void gt_copy_pool_clear(void);

/* copy_thread.c */
bool gt_copy_thread_start(void);
void gt_copy_thread_wake(enum gt_copy_activity activity);

/* copy_profiling.c: the runtime's one switch, which the application may use too. */
void gt_copy_profiling_attach(void);
/* Turns it on, until it is released. */
bool gt_copy_profiling_hold(void);
/* Returns it to what the application chose. */
void gt_copy_profiling_release(void);

/* copy_forwarding.c */
void gt_copy_forwarding_attach(void);
/* These need the lock. Before a copy by proxy; and once none is left to forward. */
void gt_copy_forwarding_begin(void);
void gt_copy_forwarding_end(void);
void gt_copy_forward(uint64_t signal);

#endif
