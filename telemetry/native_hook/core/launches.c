/* Counting launches, and settling the ones that were chosen for timing. */
#include "core/producer.h"
#include "core/segment.h"

uint64_t gt_count(struct gt_op *op, struct gt_queue *queue, uint64_t bytes)
{
    gt_count_nodes(op, 1, bytes);
    if (!queue)
        return 0;
    uint64_t before = gt_add(&queue->submitted, 1);
    gt_store(&queue->recent_ops[before % GT_RECENT_LAUNCHES], op - gt_segment.ops);
    return before + 1;
}

void gt_complete(struct gt_op *op, struct gt_record *record)
{
    record->type = GT_RECORD_LAUNCH;
    record->device = op->device;
    record->launch.op = op - gt_segment.ops;
    if (!gt_ring_write(&gt_segment.ring, record))
        gt_add_release(&op->dropped, 1);
}

void gt_abandon(struct gt_op *op, enum gt_loss cause)
{
    gt_withdraw(op);
    gt_lose(cause);
}

void gt_lose(enum gt_loss cause)
{
    gt_add(&gt_segment.header->lost[cause], 1);
}

void gt_withdraw(struct gt_op *op)
{
    gt_subtract(&op->promised, 1);
}

void gt_waited(uint32_t device, uint64_t duration_ns)
{
    gt_add(&gt_segment.devices[device].waits, 1);
    gt_add(&gt_segment.devices[device].wait_ns, duration_ns);
}
