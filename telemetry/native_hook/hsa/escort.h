/* Packets of ours that go before and after a kernel, to read counters or trace its threads. */
#ifndef GT_HSA_ESCORT_H
#define GT_HSA_ESCORT_H

#include "queue.h"

/* The packets are copied before the queue's next dispatch is offered. */
struct gt_hsa_escort {
    const struct gt_hsa_packet *before, *after;
    uint32_t before_count, after_count;
};

/* Dispatches are offered only while this is not 0. */
extern uint32_t gt_hsa_escorting;

/* Offers a dispatch that has been counted as `op`, on the thread that holds its queue. An escort
 * is final, so gt_hsa_make_room must have granted room for its packets. */
struct gt_hsa_escort gt_hsa_escort(struct gt_traced_queue *queue,
                                   const struct gt_hsa_packet *dispatch, struct gt_op *op);

/* For the poller, at each round and at exit. Returns whether anything is still to be waited for. */
bool gt_hsa_escorts_poll(void);
/* The GPU is done with `queue`: it has been destroyed, or the runtime is shutting down. */
void gt_hsa_escorts_forget_queue(struct gt_traced_queue *queue);

/* Attached before any queue is made, and detached after all are forgotten. */
void gt_hsa_attach_escorts(void);
void gt_hsa_detach_escorts(void);

#endif
