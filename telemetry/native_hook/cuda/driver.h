/* The hook's own way to the driver, which passes through no wrapper. */
#ifndef GT_CUDA_DRIVER_H
#define GT_CUDA_DRIVER_H

#include "abi.h"
#include "core/producer.h"

#define GT_DRIVER_NAME "libcuda.so.1"

/* Filled once gt_tracing() has been true. What an old driver lacks gives
 * CUDA_ERROR_NOT_SUPPORTED. */
extern struct gt_driver {
#define GT_DRIVER_CALL(name, suffix, since, parameters) CUresult(*name) parameters;
#include "driver_calls.h"
} gt_driver;

bool gt_start_tracing(void);

/* Whether the process is traced. Only for calls that really use a GPU, since the first one makes
 * the segment. */
static inline bool gt_tracing(void)
{
    return gt_likely(gt_active()) || gt_start_tracing();
}

/* Whether each launch returns only once it has ended. */
bool gt_launches_block(void);

/* What the driver knows of an address. The type is 0 for memory that it has never seen. */
struct gt_pointer {
    CUmemorytype type;
    unsigned managed;
    CUdevice ordinal;
};
struct gt_pointer gt_pointer(CUdeviceptr address);

/* Brackets calls of our own that need `context`, or that would invalidate a graph capture in
 * progress on some other thread. Leaving restores the thread as it was. */
struct gt_visit {
    CUstreamCaptureMode mode;
    bool entered;
};
struct gt_visit gt_enter(CUcontext context);
void gt_leave(struct gt_visit visit);

#endif
