/* Where a thread trace meets the application's threads, none of which ever waits here. */
#ifndef GT_HSA_TRACE_OFFER_H
#define GT_HSA_TRACE_OFFER_H

#include "hsa/escorts/escort.h"
#include "trace.h"

/* A launching thread takes it from READY to OFFERED, and then back or on to QUEUED. It has the
 * packets to itself meanwhile. Every other step is made under trace.c's lock. */
enum gt_trace_stage {
    GT_TRACE_IDLE,
    GT_TRACE_HELD,
    GT_TRACE_READY,
    GT_TRACE_OFFERED,
    GT_TRACE_QUEUED,
};

/* What takes the carrier's place when that queue ends. */
#define GT_TRACE_DESTROYED ((struct gt_traced_queue *)1)
#define GT_TRACE_RETIRED ((struct gt_traced_queue *)2)

extern struct gt_trace {
    /* Atomics. */
    enum gt_trace_stage stage;
    uint32_t kernel_device;
    uint64_t kernel_name;
    struct gt_traced_queue *carrier;
    const char *passed_over;
    uint64_t wanted_only; /* Unless 0, an address in the one code object that is to be marked. */

    /* These go with the packets. */
    uint64_t marked_only;
    uint32_t refusals;
    struct gt_trace_launch launch;
} gt_trace;

/* As in gt_hsa_escort_client. */
struct gt_hsa_escort gt_hsa_trace_offer(struct gt_traced_queue *queue,
                                        const struct gt_hsa_packet *dispatch, struct gt_op *op);
void gt_hsa_trace_forget_queue(struct gt_traced_queue *queue);

/* Keeps launching threads from the packets, and returns the stage that this leaves. */
enum gt_trace_stage gt_hsa_trace_hold(void);

#endif
