/* What can go wrong on the made-up GPU. Python parses this file. */
#ifndef GT_SYNTH_TROUBLE_H
#define GT_SYNTH_TROUBLE_H

#include "ring_abi.h"

/* A launch that has not ended. It is never timed. */
void gt_synth_begin(struct gt_op *op, struct gt_queue *queue);

/* Tells for how long the queue has stood at its first such launch. With 0, all have ended. */
void gt_synth_stand_still(struct gt_queue *queue, uint64_t still_ns);

void gt_synth_fault(struct gt_queue *queue, const char *error, const char *cause,
                    const char *advice);

#endif
