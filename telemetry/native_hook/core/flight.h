/* What a hook tells of work that does not end. As in producer.h, only while gt_active(). */
#ifndef GT_CORE_FLIGHT_H
#define GT_CORE_FLIGHT_H

#include "core/producer.h"
#include "last_launches.h"

/* A hook counts no more than this of the time between two of its looks at a queue. The rest it was
 * not there to see, as when its process was stopped. */
#define GT_LONGEST_LOOK_NS (500 * GT_MILLISECOND)

/* See gt_standstill. With a `still_ns` of 0, the queue has moved. */
void gt_queue_stands_still(const struct gt_queue *queue, uint64_t still_ns, uint64_t launches);

/* Reports the device's first fault; see gt_fault. `culprit` is NULL, or the launch whose own call
 * gave the error. That launch did run, and is counted here. */
void gt_device_faulted(uint32_t device, const char *error, const char *cause, const char *advice,
                       struct gt_op *culprit);

/* Has the heartbeat's thread call `look` at each beat. It must not block. */
void gt_on_beat(void (*look)(uint64_t elapsed_ns));

#endif
