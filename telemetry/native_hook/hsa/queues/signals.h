/* The application's own signals. The hook reads them, and never writes to one that a packet has. */
#ifndef GT_HSA_SIGNALS_H
#define GT_HSA_SIGNALS_H

#include "hsa/stamps.h"

struct gt_timer;

/* Entries are recycled and never freed, so a pointer to one may outlive its signal. */
struct gt_app_signal {
    uint64_t handle;
    /* Written without the lock, by whoever is giving the signal to the GPU. */
    uint64_t uses;   /* Grows with each packet or copy, and at destruction. Release-stored. */
    uint64_t stamp;  /* Its `end_ts` when it was last given to a packet. */
    uint32_t device; /* That it was last given to; GT_HOST if none. */
    bool expects_stamp;
    bool was_one;
    bool shared; /* It has had several packets at once, so its stamps tell nothing of any one. */
    /* When the unbroken run of relays that last carried it began; 0 if its last use was another. */
    uint64_t relayed_since_ns;
    struct gt_timer *borrower;      /* Set by its queue, and cleared under the lock. */
    uint64_t live_handle;           /* `handle` while the signal is followed, and otherwise 0. */
    struct gt_app_signal *follower; /* The one that its queue was given next, the last time. */

    pthread_mutex_t lock; /* Keeps the signal from being destroyed. */
    /* Of the relayed kernel that ended last. */
    uint64_t relayed_dispatch_ns;
    struct gt_hsa_dispatch_time relayed_time;
    struct gt_app_signal *next_free;
} __attribute__((aligned(64)));

/* signals.c */

/* NULL for one whose making we did not see, which may not be ours to read. */
struct gt_app_signal *gt_hsa_signal_known(uint64_t handle);
/* The same, for one of a queue's signals. `*last` is the queue's to keep, and starts as NULL. */
struct gt_app_signal *gt_hsa_signal_after(struct gt_app_signal **last, uint64_t handle);
enum gt_signal_use {
    GT_USE_UNSTAMPED, /* By a copy, or on a queue whose profiling is off. */
    GT_USE_DISPATCH,
    GT_USE_BARRIER,
};
/* Work that the GPU has not started has this signal. */
void gt_hsa_signal_given(struct gt_app_signal *signal, uint32_t device, enum gt_signal_use use);

enum gt_packet_state {
    GT_PACKET_PENDING,
    GT_PACKET_ENDED,
    GT_PACKET_UNKNOWN,
};
/* Of the packet that had the signal when its `uses` was `use`. */
enum gt_packet_state gt_hsa_signal_state(struct gt_app_signal *signal, uint64_t use);
/* Whether it is above 0, and has not been used again since its `uses` was `use`. */
bool gt_hsa_signal_is_up(struct gt_app_signal *signal, uint64_t use);

/* Completes a borrowing timer's proxy, with the signal's stamps, if its kernel has ended. With
 * `give_up` it is completed in any case. */
void gt_hsa_signal_repay(struct gt_timer *timer, bool give_up);

/* relays.c */

struct gt_hsa_packet gt_hsa_relay_for(const struct gt_hsa_packet *dispatch);
/* Keeps a relayed kernel's time, for the application to ask for. */
void gt_hsa_relay_keep_time(const struct gt_timer *timer, struct gt_hsa_dispatch_time time);
void gt_hsa_attach_relays(void);

#endif
