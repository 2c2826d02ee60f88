#include "synth/synth.h"

#include "core/producer.h"

/* Launches between looks at the clock, which would otherwise cost more than they do. */
#define BURST 256

bool gt_synth_start(uint32_t sample_cost_ns)
{
    return gt_start("synthetic", sample_cost_ns);
}

uint32_t gt_synth_device(const char *uuid, const char *model)
{
    return gt_device(uuid, model);
}

struct gt_queue *gt_synth_open_queue(uint32_t device)
{
    return gt_queue_open(device);
}

void gt_synth_close_queue(struct gt_queue *queue)
{
    gt_queue_close(queue, queue->device);
}

struct gt_op *gt_synth_named_op(enum gt_op_kind kind, uint32_t device, const char *name,
                                size_t length)
{
    return gt_named_op(kind, device, 0, 0, name, length);
}

struct gt_op *gt_synth_copy_op(uint32_t device, enum gt_direction direction, uint64_t bytes,
                               bool pageable)
{
    return gt_copy_op(device, pageable ? GT_OP_PAGEABLE : 0, direction, bytes);
}

void gt_synth_waited(uint32_t device, uint64_t duration_ns)
{
    if (gt_counting())
        gt_waited(device, duration_ns);
}

void gt_synth_launch(struct gt_op *op, struct gt_queue *queue, uint64_t dispatch_ns,
                     uint64_t begin_ns, uint64_t end_ns, uint64_t size)
{
    if (!gt_counting())
        return;
    struct gt_choice choice = gt_choose(op);
    gt_store(&queue->finished, gt_count(op, queue, op->kind == GT_OP_COPY ? size : 0));
    if (!choice.weight)
        return;
    struct gt_record record = {
        .queue_id = queue->id,
        .begin_ns = begin_ns,
        .end_ns = end_ns,
        .size = size,
        .launch = {.weight = choice.weight,
                   .parent = choice.parent,
                   .dispatch_ns = dispatch_ns,
                   .complete_ns = end_ns,
                   .group_size = op->kind == GT_OP_KERNEL ? 256 : 0},
    };
    gt_complete(op, &record);
}

void gt_synth_capacity(uint32_t device, uint64_t bytes)
{
    gt_memory_capacity(device, bytes);
}

void gt_synth_allocate(uint32_t device, enum gt_memory_kind kind, uint64_t address, uint64_t bytes,
                       enum gt_outcome outcome)
{
    struct gt_allocation allocation = {
        .address = address, .bytes = bytes, .device = device, .kind = kind};
    if (gt_active())
        gt_memory_allocated(&allocation, outcome, gt_now_ns());
}

void gt_synth_free(uint64_t address)
{
    if (gt_active())
        gt_memory_settle(gt_memory_claim(address, 0), true, gt_now_ns());
}

/* Returns the time, once it is `due_ns` or later. */
static uint64_t wait_until(uint64_t due_ns)
{
    uint64_t now_ns;
    while ((now_ns = gt_now_ns()) < due_ns)
        gt_sleep_ns(due_ns - now_ns);
    return now_ns;
}

void gt_synth_flood(struct gt_op **ops, uint32_t op_count, struct gt_queue *queue, uint64_t first,
                    uint64_t kernels, uint64_t start_ns, double period_ns)
{
    uint64_t from_ns = period_ns ? start_ns + first * period_ns : gt_now_ns();
    uint32_t next_op = first % op_count;
    for (uint64_t done = 0, burst; done < kernels; done += burst) {
        burst = gt_min(kernels - done, BURST);
        uint64_t due_ns = start_ns + (first + done + burst) * period_ns;
        uint64_t now_ns = wait_until(due_ns), until_ns = period_ns ? due_ns : now_ns;
        /* The burst shares out the time that has just passed. Each kernel waits for a quarter of
         * its share and runs for half. */
        double share_ns = (double)(until_ns - from_ns) / burst;
        for (uint64_t i = 0; i < burst; i++) {
            uint64_t dispatch_ns = from_ns + (uint64_t)(i * share_ns);
            uint64_t begin_ns = dispatch_ns + (uint64_t)(share_ns / 4);
            gt_synth_launch(ops[next_op], queue, dispatch_ns, begin_ns,
                            begin_ns + (uint64_t)(share_ns / 2), 128);
            next_op = next_op + 1 == op_count ? 0 : next_op + 1;
        }
        from_ns = until_ns;
    }
}
