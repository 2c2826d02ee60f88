/* Counting launches, and settling the ones that were chosen for timing. */
#include "core/producer.h"
#include "core/segment.h"

uint32_t gt_op_number(const struct gt_op *op)
{
    return op - gt_segment.ops;
}

struct gt_op *gt_numbered_op(uint32_t number)
{
    return &gt_segment.ops[number];
}

static uint64_t note_launch(struct gt_queue *queue, uint64_t before, const struct gt_op *op)
{
    gt_store(&queue->recent_ops[before % GT_RECENT_LAUNCHES], gt_op_number(op));
    return before + 1;
}

uint64_t gt_count(struct gt_op *op, struct gt_queue *queue, uint64_t bytes)
{
    gt_count_nodes(op, 1, bytes);
    return gt_likely(queue) ? note_launch(queue, gt_add(&queue->submitted, 1), op) : 0;
}

uint64_t gt_count_in_turn(struct gt_op *op, struct gt_queue *queue, uint64_t bytes)
{
    /* The entry that stands for all the queues without one is not counted on in turn. */
    if (gt_unlikely(queue == gt_segment.queues))
        return gt_count(op, queue, bytes);
    gt_count_nodes(op, 1, bytes);
    uint64_t before = gt_load(&queue->submitted);
    gt_store(&queue->submitted, before + 1);
    return note_launch(queue, before, op);
}

void gt_complete(struct gt_op *op, struct gt_record *record)
{
    record->type = GT_RECORD_LAUNCH;
    record->device = op->device;
    record->launch.op = gt_op_number(op);
    if (gt_load(&gt_current_level) == GT_LEVEL_LIGHT && record->end_ns > record->begin_ns)
        gt_sampler_learn(op, record->end_ns - record->begin_ns);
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
