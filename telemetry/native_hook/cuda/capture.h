/* Work given to a capturing stream does not run: it becomes a graph's node. */
#ifndef GT_CUDA_CAPTURE_H
#define GT_CUDA_CAPTURE_H

#include "driver.h"

/* May be too high, as when a capturing stream is destroyed, which costs speed and probes. */
extern uint32_t gt_open_captures;

/* Asks the driver. Also true if the stream cannot be used at all. */
bool gt_is_capturing(CUstream stream);

/* The same, but free while nothing is being captured. */
static inline bool gt_captured(CUstream stream)
{
    return gt_unlikely(gt_load(&gt_open_captures)) && gt_is_capturing(stream);
}

#endif
