/* Gives a graph's nodes their times. */
#include <string.h>

#include "ledger.h"

enum {
    BEST_FIT = 4,
};

/* 0 if the record cannot be that of one of the op's nodes, and otherwise higher for a better fit.
 */
static int fit_of(const struct gt_op *op, const struct gt_activity *activity)
{
    if (op->kind == GT_OP_KERNEL && activity->kind == GT_OP_KERNEL)
        /* Once the segment's tables are full, new kernels are counted without their names. */
        return gt_name_hash_of(op) == activity->name_hash ? BEST_FIT : !op->name;
    if (op->kind == activity->kind)
        return op->direction == activity->direction ? BEST_FIT : 0;
    /* A graph from before CUPTI was loaded runs some copies and fills as the driver's kernels. */
    const char *driver_name = op->kind == GT_OP_COPY ? "memcpy" : "memset";
    if (activity->kind == GT_OP_KERNEL && strncmp(activity->name, driver_name, 6) == 0)
        return 2 + (op->direction == GT_DEVICE_TO_DEVICE);
    return 0;
}

void gt_complete_node(struct gt_awaited *graph, const struct gt_activity *activity)
{
    struct gt_awaited_nodes *nodes = NULL;
    int best = 0;
    for (size_t i = 0; i < graph->node_ops && best < BEST_FIT; i++) {
        int fit = graph->nodes[i].count ? fit_of(graph->nodes[i].op, activity) : 0;
        if (fit > best) {
            best = fit;
            nodes = &graph->nodes[i];
        }
    }
    if (!nodes)
        return;
    nodes->count--;
    graph->nodes_left--;
    bool sized = nodes->op->kind == activity->kind;
    struct gt_record record = {
        .queue_id = graph->record.queue_id,
        .begin_ns = activity->begin_ns,
        .end_ns = activity->end_ns,
        .size = sized ? activity->size : 0,
        .launch = {.weight = 1, .group_size = sized ? activity->group_size : 0},
    };
    gt_complete(nodes->op, &record);
}
