/* Keeps the moment at which memory ran out. Callers hold memory.c's lock. */
#ifndef GT_SHORTAGE_H
#define GT_SHORTAGE_H

#include "core/producer.h"

/* Whether there is time to go through the live allocations. */
bool gt_shortage_may_survey(void);

/* Takes one live allocation into `draft`, which begins zeroed. */
void gt_shortage_tally(struct gt_shortage *draft, uint64_t bytes);

/* Completes `draft`, which was begun at `begin_ns`, and puts it in the segment. */
void gt_shortage_publish(struct gt_shortage *draft, const struct gt_allocation *refused,
                         uint64_t begin_ns);

/* For every allocation that succeeds. */
void gt_shortage_granted(const struct gt_allocation *allocation);

#endif
