#include "trace_offer.h"

#include <sched.h>

enum {
    REFUSALS_BEFORE_FEWER_MARKERS = 3,
};

struct gt_trace gt_trace;

static bool is_wanted(const struct gt_op *op)
{
    return op->kind == GT_OP_KERNEL && op->name == gt_load(&gt_trace.kernel_name) &&
           op->device == gt_load(&gt_trace.kernel_device);
}

/* Returns NULL, having claimed the device and taken room, or why this launch cannot be traced. */
static const char *reserve(struct gt_traced_queue *queue, uint64_t address, uint32_t *enablers)
{
    if (gt_trace.marked_only && gt_trace.marked_only != address)
        gt_store(&gt_trace.wanted_only, address);
    if (gt_hsa_code_has_changed() || gt_trace.marked_only != gt_load(&gt_trace.wanted_only))
        return "code was loaded or unloaded just before each; try again when that has settled";
    if (!gt_hsa_escort_claim(GT_HSA_ESCORT_TRACE, queue->device))
        return "hardware counters were being read on its GPU; give a longer --timeout";
    *enablers = gt_trace_packets.has_enabler && !queue->escorted->enabled;
    /* All at once, since room that is taken must be filled. */
    if (gt_hsa_make_room(queue, *enablers + gt_trace_packets.marker_count + 2)) {
        queue->escorted->enabled = true;
        return NULL;
    }
    gt_hsa_escort_release(queue->device);
    if (++gt_trace.refusals >= REFUSALS_BEFORE_FEWER_MARKERS)
        gt_store(&gt_trace.wanted_only, address);
    return "its queue had no room for the trace's packets; give a longer --timeout";
}

struct gt_hsa_escort gt_hsa_trace_offer(struct gt_traced_queue *queue,
                                        const struct gt_hsa_packet *dispatch, struct gt_op *op)
{
    enum gt_trace_stage expected = GT_TRACE_READY;
    if (!is_wanted(op) || !gt_swap_if(&gt_trace.stage, &expected, GT_TRACE_OFFERED))
        return (struct gt_hsa_escort){0};
    uint32_t enablers = 0;
    /* Asked again, since this may by now be another trace. */
    bool wanted = is_wanted(op);
    const char *obstacle = wanted ? reserve(queue, dispatch->kernel_object, &enablers) : NULL;
    if (!wanted || obstacle) {
        gt_store(&gt_trace.passed_over, obstacle);
        gt_store_release(&gt_trace.stage, GT_TRACE_READY);
        return (struct gt_hsa_escort){0};
    }
    gt_trace.launch = (struct gt_trace_launch){
        {dispatch->grid_size_x, dispatch->grid_size_y, dispatch->grid_size_z},
        {dispatch->workgroup_size_x, dispatch->workgroup_size_y, dispatch->workgroup_size_z},
    };
    struct gt_hsa_escort escort = {
        .before = &gt_trace_packets.before[GT_TRACE_START] - enablers,
        .before_count = enablers + 1 + gt_trace_packets.marker_count,
        .after = &gt_trace_packets.stop,
        .after_count = 1,
    };
    gt_store(&gt_trace.carrier, queue);
    gt_store_release(&gt_trace.stage, GT_TRACE_QUEUED);
    return escort;
}

enum gt_trace_stage gt_hsa_trace_hold(void)
{
    for (enum gt_trace_stage seen = GT_TRACE_READY;
         !gt_swap_if(&gt_trace.stage, &seen, GT_TRACE_HELD) && seen == GT_TRACE_OFFERED;
         seen = GT_TRACE_READY)
        sched_yield();
    return gt_load_acquire(&gt_trace.stage);
}

void gt_hsa_trace_forget_queue(struct gt_traced_queue *queue)
{
    struct gt_traced_queue *expected = queue;
    gt_swap_if(&gt_trace.carrier, &expected,
               queue->retired ? GT_TRACE_RETIRED : GT_TRACE_DESTROYED);
}
