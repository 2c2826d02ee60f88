/* The driver's contexts, and the physical devices behind them. */
#ifndef GT_CUDA_CONTEXTS_H
#define GT_CUDA_CONTEXTS_H

#include "driver.h"

/* Never freed, so a thread that races with the context's end still reads valid memory. */
struct gt_context {
    CUcontext handle;
    CUdevice ordinal;
    uint32_t device;            /* In the segment. */
    uint32_t serial;            /* Small, and unique among the contexts that are alive. */
    struct gt_context *primary; /* Of a green context, whose memory belongs to that one. */

    struct gt_timer_pool *timers;
    struct gt_timer_pool *unready_timers; /* Kept from an attempt that failed part of the way. */
    bool making_timers;
    uint64_t retry_timers_ns;
    pthread_mutex_t polling; /* Held by whoever is looking at its timers, and while it ends. */

    struct gt_context *next; /* Fixed. */
    struct gt_context *next_unused;
};

/* Rises after a context's or a stream's handle has lost its meaning. */
extern uint64_t gt_handles_epoch;

/* The segment's index for what this process calls device `ordinal`; GT_HOST if there is none. */
uint32_t gt_device_of(CUdevice ordinal);

/* A null handle means the thread's current context. NULL if there is no such context. */
struct gt_context *gt_context(CUcontext handle);

/* NULL unless gt_context has returned it before. */
struct gt_context *gt_known_context(CUcontext handle);

/* The head of a list of all the entries, those of ended contexts included. */
struct gt_context *gt_all_contexts(void);

/* Hide a context before the driver frees its handle, which another thread may be given at once.
 * Afterwards forget it, or show it again if it did not end. */
void gt_hide_context(struct gt_context *context);
void gt_show_context(struct gt_context *context);
void gt_forget_context(struct gt_context *context);

#endif
