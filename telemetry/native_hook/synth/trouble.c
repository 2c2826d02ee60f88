#include "synth/trouble.h"

#include "core/flight.h"

void gt_synth_begin(struct gt_op *op, struct gt_queue *queue)
{
    if (!gt_counting())
        return;
    gt_count(op, queue, 0);
    if (!gt_load(&queue->oldest_ns))
        gt_queue_waiting_since(queue, gt_now_ns());
}

void gt_synth_stand_still(struct gt_queue *queue, uint64_t still_ns)
{
    if (!still_ns) {
        gt_queue_reached(queue, gt_queue_position(queue));
        gt_queue_waiting_since(queue, 0);
    }
    struct gt_lineup suspects = {0};
    uint64_t finished = gt_load(&queue->finished);
    gt_lineup_add_launches(&suspects, queue, finished, finished + 1);
    gt_queue_suspect(queue, suspects.ops, suspects.count);
    gt_queue_stands_still(queue, suspects.launches ? still_ns : 0, suspects.launches);
}

void gt_synth_fault(struct gt_queue *queue, const char *error, const char *cause,
                    const char *advice)
{
    gt_device_faulted(queue->device, error, cause, advice, NULL);
}
