/* Packets of ours that go before and after a kernel, to read counters or trace its threads. */
#ifndef GT_HSA_ESCORT_H
#define GT_HSA_ESCORT_H

#include "hsa/queues/queue.h"

/* The packets are copied before the queue's next dispatch is offered. */
struct gt_hsa_escort {
    const struct gt_hsa_packet *before, *after;
    uint32_t before_count, after_count;
};

/* Dispatches are offered only while this is not 0. */
extern uint32_t gt_hsa_escorting;

/* Offers a dispatch that has been counted as `op`, on the thread that holds its queue. An escort
 * is final, so gt_hsa_make_room must have granted room for its packets, and for no more. */
struct gt_hsa_escort gt_hsa_escort(struct gt_traced_queue *queue,
                                   const struct gt_hsa_packet *dispatch, struct gt_op *op);

/* For the poller, at each round and at exit. Returns whether anything is still to be waited for. */
bool gt_hsa_escorts_poll(void);
/* The GPU is done with `queue`: it has been destroyed, or the runtime is shutting down. */
void gt_hsa_escorts_forget_queue(struct gt_traced_queue *queue);

/* Attached before any queue is made, and detached after all are forgotten. */
void gt_hsa_attach_escorts(void);
void gt_hsa_detach_escorts(void);

/* The rest is for the clients: thread trace and counters. */

/* Each member has the meaning of its namesake above. `poll`, `forget_queue` and `detach` never run
 * at the same time, but `offer` may run beside them, and on several queues at once. */
struct gt_hsa_escort_client {
    void (*attach)(void);
    void (*detach)(void);
    /* Only while the client is switched on. */
    struct gt_hsa_escort (*offer)(struct gt_traced_queue *queue,
                                  const struct gt_hsa_packet *dispatch, struct gt_op *op);
    bool (*poll)(void);
    /* If `queue->retired`, it was never destroyed, and the GPU may still be running it. */
    void (*forget_queue)(struct gt_traced_queue *queue);
    /* The process is exiting, and the last poll has been. May be NULL. */
    void (*leave)(void);
};

extern const struct gt_hsa_escort_client gt_hsa_trace_client;

/* In order of precedence: a dispatch that one escorts is not offered to the next. */
enum gt_hsa_escort_role {
    GT_HSA_ESCORT_TRACE,
    GT_HSA_ESCORT_COUNTERS,
    GT_HSA_ESCORT_ROLES,
};

struct gt_escorted_queue {
    bool enabled;
    struct gt_counted_queue *counted;
};

/* These four take no lock. Every client is off after it has been detached. */
void gt_hsa_escort_switch(enum gt_hsa_escort_role role, bool on);
/* Whether a client that takes precedence is switched on. */
bool gt_hsa_escort_is_outranked(enum gt_hsa_escort_role role);
/* One client at a time measures on a device, and none that is outranked. */
bool gt_hsa_escort_claim(enum gt_hsa_escort_role role, uint32_t device);
void gt_hsa_escort_release(uint32_t device);

/* Within an offer, without gt_aql_lock. If the queue has yet to have the packet that enables
 * measuring, and there is room, this takes the room, writes the packet and returns 1. The packet
 * must then lead the escort. */
uint32_t gt_hsa_escort_enable(struct gt_traced_queue *queue, struct gt_hsa_packet *packet);

/* aqlprofile makes objects at their first use, and exit handlers destroy them. Called after such
 * a use, this has the last poll come before that. */
void gt_hsa_escort_poll_before_exit(void);

#endif
