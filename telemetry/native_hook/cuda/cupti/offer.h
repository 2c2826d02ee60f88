/* Leaves a launch's timing to CUPTI, where that is in use. */
#ifndef GT_CUPTI_OFFER_H
#define GT_CUPTI_OFFER_H

#include "cuda/timing.h"

struct gt_census;

/* Call these last before the driver's own call, at GT_LEVEL_FULL. They return false if the launch
 * is to be timed in some other way. Otherwise they set its `awaited`. `size` is in bytes or blocks.
 */
bool gt_offer_launch(struct gt_launch *launch, CUstream handle, uint64_t size);
bool gt_offer_graph(struct gt_launch *launch, CUstream handle, CUgraphExec exec,
                    const struct gt_census *census);

/* Call at GT_LEVEL_FULL before a batch of copies. CUPTI may merge their records or not, so no later
 * copy on that stream can tell its own from theirs, and none is left to CUPTI. */
void gt_withhold_copies(const struct gt_stream *stream);

/* `position` is in the launch's queue, or 0 if the driver refused it. */
void gt_close_offer(struct gt_awaited *awaited, uint64_t position);

static inline bool gt_at_full(void)
{
    return gt_unlikely(gt_load(&gt_current_level) == GT_LEVEL_FULL);
}

#endif
