/* Notices streams that stand still, at no cost to a launch.
 *
 * The heartbeat's thread compares each stream's counts from beat to beat. It never calls the
 * driver, whose locks a hang may hold. Counts alone cannot tell a hang from an idle stream that
 * nobody waited for, so it needs a sign of work in flight: a timer that has not ended, a thread
 * that waits for the stream, or the driver's answer to a probe.
 */
#ifndef GT_CUDA_WATCH_H
#define GT_CUDA_WATCH_H

#include "driver.h"

enum gt_timer_state {
    GT_TIMER_NONE,
    GT_TIMER_QUEUED,  /* Behind launches that may not have ended. */
    GT_TIMER_WAITING, /* For something other than its own stream. */
    GT_TIMER_RUNNING,
};

/* A stream's. All but `awaited` are written under the streams' lock. */
struct gt_watch {
    uint64_t entered, finished; /* As of the last beat. */
    uint64_t quiet_ns;          /* Since it was last given work. */
    uint64_t still_ns;
    bool shown;
    bool is_own; /* It is held up by its own work, and is not merely waiting for another. */
    uint64_t shown_oldest_ns; /* The queue's `oldest_ns`, if it was we who set it. */

    uint64_t awaited; /* The position for which a thread last began to wait. */

    /* Its oldest timer that has been running for a while. */
    enum gt_timer_state timer;
    uint64_t timer_position;
    uint32_t timer_op;

    CUstream handle; /* Null if it is not to be probed. */
    bool probe_due;
    uint64_t since_probe_ns;
    uint64_t busy_position; /* What had been submitted, if the last probe did not find it idle. */
};

struct gt_stream;

/* May be called again. */
void gt_watch_start(void);
/* For when nobody will see a timer end any more. What has been shown stays as it is. */
void gt_watch_stop(void);

/* Takes back what was shown of a stream that has moved. Needs the streams' lock. */
void gt_watch_withdraw(struct gt_stream *stream);

#endif
