/* The thread that turns finished timers into records, and probes streams. */
#ifndef GT_CUDA_POLLER_H
#define GT_CUDA_POLLER_H

#include "timers.h"

/* Call once. At exit it takes a last look, and then leaves the driver alone. */
bool gt_poller_start(void);

/* Hands over a timer that has been stopped. */
void gt_poller_submit(struct gt_timer *timer);

/* Some streams are due for a probe. */
void gt_poller_ask_for_probes(void);

/* Keeps the poller away from `context` until it is resumed, having first collected what has
 * finished if it is `likely_to_end`. In between, forget the context if it did end. */
void gt_poller_pause(struct gt_context *context, bool likely_to_end);
void gt_poller_forget(struct gt_context *context);
void gt_poller_resume(struct gt_context *context);

#endif
