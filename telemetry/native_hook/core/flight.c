#include "core/flight.h"

#include <string.h>

#include "core/layout.h"
#include "core/segment.h"

void gt_queue_stands_still(const struct gt_queue *queue, uint64_t still_ns, uint64_t launches)
{
    struct gt_standstill *all = gt_table_at(gt_segment.header, gt_segment.layout.standstills);
    struct gt_standstill *standstill = &all[queue - gt_segment.queues];
    gt_store(&standstill->launches, launches);
    gt_store_release(&standstill->still_ns, still_ns);
}

static uint64_t string_of(const char *text)
{
    return gt_string(text, strlen(text));
}

void gt_device_faulted(uint32_t device, const char *error, const char *cause, const char *advice,
                       struct gt_op *culprit)
{
    static bool reported[GT_MAX_DEVICES];
    if (gt_exchange(&reported[device], true))
        return;
    struct gt_fault *all = gt_table_at(gt_segment.header, gt_segment.layout.faults);
    struct gt_fault *fault = &all[device];
    fault->error = string_of(error);
    fault->cause = string_of(cause);
    fault->advice = string_of(advice);
    /* Now, since a program that outlives a fault destroys its queues. */
    uint32_t queues =
        gt_min(gt_load_acquire(&gt_segment.header->queue_count), gt_segment.layout.queues.capacity);
    if (culprit) {
        gt_count(culprit, NULL, 0);
        fault->suspects =
            (struct gt_lineup){.launches = 1, .count = 1, .ops = {gt_op_number(culprit)}};
    } else if (gt_counting()) {
        fault->suspects = gt_last_launches(gt_segment.queues, queues, device);
    }
    gt_store_release(&fault->time_ns, gt_now_ns());
}
