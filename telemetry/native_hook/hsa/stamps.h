/* Signals as the GPU stamps them, for kernels and copies alike. */
#ifndef GT_HSA_STAMPS_H
#define GT_HSA_STAMPS_H

#include "hook.h"

/* The runtime's conversion of GPU ticks is an estimate, good to some microseconds. */
#define GT_HSA_CLOCK_SLACK_NS GT_MILLISECOND

static inline struct gt_hsa_signal *gt_hsa_signal_at(uint64_t handle)
{
    return (struct gt_hsa_signal *)handle;
}

/* A signal of our own. Not an interrupt signal: a process has only 4,096 of those. */
static inline bool gt_hsa_make_signal(int64_t value, uint64_t *handle)
{
    return gt_hsa.amd_signal_create(value, 0, NULL, GT_HSA_AMD_SIGNAL_AMD_GPU_ONLY, handle) ==
           GT_HSA_STATUS_SUCCESS;
}

/* Settles a timed launch's promise, given its record with all but `complete_ns`.
 *
 * The runtime gives times on the driver's clock, which is CLOCK_BOOTTIME as ours is. A time outside
 * the launch's own bounds shows that it is not, or that the GPU's stamps are missing or wrong. */
static inline void gt_hsa_complete(struct gt_op *op, struct gt_record *record)
{
    uint64_t now_ns = gt_now_ns();
    if (record->begin_ns > record->end_ns || record->end_ns > now_ns + GT_HSA_CLOCK_SLACK_NS ||
        record->launch.dispatch_ns > record->begin_ns + GT_HSA_CLOCK_SLACK_NS) {
        gt_abandon(op, GT_LOSS_TIMING_FAILED);
        return;
    }
    record->launch.dispatch_ns = gt_min(record->launch.dispatch_ns, record->begin_ns);
    record->launch.complete_ns = gt_max(now_ns, record->end_ns);
    gt_complete(op, record);
}

#endif
