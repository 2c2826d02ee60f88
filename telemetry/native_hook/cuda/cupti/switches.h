/* The calls that change what CUPTI does. Those that can fail return its result. */
#ifndef GT_CUPTI_SWITCHES_H
#define GT_CUPTI_SWITCHES_H

#include "cuda/driver.h"

/* Makes its records ours, unless another profiler has them. */
int gt_claim_cupti(void);

int gt_switch_records_on(void);
void gt_switch_records_off(void);

static inline void gt_restore_capture_mode(CUstreamCaptureMode *mode)
{
    gt_driver.cuThreadExchangeStreamCaptureMode(mode);
}

/* Until the block ends, CUPTI's own calls to the driver cannot invalidate a graph capture. */
#define GT_RELAX_CAPTURE_MODE                                                                      \
    CUstreamCaptureMode capture_mode __attribute__((cleanup(gt_restore_capture_mode))) =           \
        CU_STREAM_CAPTURE_MODE_RELAXED;                                                            \
    gt_driver.cuThreadExchangeStreamCaptureMode(&capture_mode)

#endif
