#include "census.h"

#include <stdlib.h>

static struct gt_tally *tally_of(struct gt_census *census, struct gt_op *op)
{
    for (size_t i = 0; i < census->count; i++)
        if (census->tallies[i].op == op)
            return &census->tallies[i];
    struct gt_tally *longer = realloc(census->tallies, (census->count + 1) * sizeof *longer);
    if (!longer) {
        census->inexact = true;
        return NULL;
    }
    census->tallies = longer;
    longer[census->count] = (struct gt_tally){.op = op};
    return &longer[census->count++];
}

/* `times` is 1, or -1 to take it out again. */
static void count_node(struct gt_census *census, const struct gt_node *node, int times)
{
    if (node->disabled)
        return;
    /* A sum, since the driver lists nodes in no promised order. */
    census->fingerprint += times * node->work.fingerprint;
    struct gt_tally *tally = node->work.op ? tally_of(census, node->work.op) : NULL;
    if (tally) {
        tally->nodes += times;
        tally->bytes += times * node->work.bytes;
    }
}

static bool add_graph(struct gt_census *census, CUgraph graph, bool editable);

/* These return whether all was counted. */
static bool read_node(struct gt_census *census, struct gt_node *node)
{
    CUgraphNodeType type;
    if (gt_driver.cuGraphNodeGetType(node->handle, &type) != CUDA_SUCCESS)
        return false;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
        if (gt_driver.cuGraphKernelNodeGetParams(node->handle, &kernel) == CUDA_SUCCESS)
            node->work = gt_kernel_work(&kernel, census->context);
        return node->work.op;
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
        CUDA_MEMCPY3D copy = {0};
        if (gt_driver.cuGraphMemcpyNodeGetParams(node->handle, &copy) == CUDA_SUCCESS)
            node->work = gt_copy_work(&copy, census->context);
        return node->work.op;
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
        CUDA_MEMSET_NODE_PARAMS fill = {0};
        if (gt_driver.cuGraphMemsetNodeGetParams(node->handle, &fill) == CUDA_SUCCESS)
            node->work = gt_fill_work(&fill, census->context);
        return node->work.op;
    }
    case CU_GRAPH_NODE_TYPE_GRAPH: {
        CUgraph child;
        return gt_driver.cuGraphChildGraphNodeGetGraph(node->handle, &child) == CUDA_SUCCESS &&
               add_graph(census, child, false);
    }
    default:
        node->work = gt_other_work(type);
        /* Only the device knows how often a conditional's body runs. Later types are unknown. */
        return type < CU_GRAPH_NODE_TYPE_CONDITIONAL;
    }
}

static bool add_graph(struct gt_census *census, CUgraph graph, bool editable)
{
    size_t count = 0;
    if (gt_driver.cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (count == 0)
        return true;
    CUgraphNode *handles = calloc(count, sizeof *handles);
    bool listed = handles && gt_driver.cuGraphGetNodes(graph, handles, &count) == CUDA_SUCCESS;
    if (editable)
        census->nodes = calloc(count, sizeof *census->nodes);
    bool exact = listed;
    for (size_t i = 0; listed && i < count; i++) {
        struct gt_node node = {.handle = handles[i]};
        exact &= read_node(census, &node);
        count_node(census, &node, 1);
        if (editable && census->nodes && node.work.op)
            census->nodes[census->node_count++] = node;
    }
    free(handles);
    return exact;
}

static int by_handle(const void *left, const void *right)
{
    const struct gt_node *a = left, *b = right;
    return (a->handle > b->handle) - (a->handle < b->handle);
}

struct gt_census *gt_take_census(CUgraph graph, const struct gt_context *context, bool editable)
{
    struct gt_census *census = calloc(1, sizeof *census);
    if (!census)
        return NULL;
    census->context = context;
    if (!add_graph(census, graph, editable))
        census->inexact = true;
    if (census->nodes)
        qsort(census->nodes, census->node_count, sizeof *census->nodes, by_handle);
    return census;
}

void gt_free_census(struct gt_census *census)
{
    if (!census)
        return;
    free(census->tallies);
    free(census->nodes);
    free(census);
}

struct gt_node *gt_find_node(const struct gt_census *census, CUgraphNode handle)
{
    struct gt_node wanted = {.handle = handle};
    return census->nodes
               ? bsearch(&wanted, census->nodes, census->node_count, sizeof wanted, by_handle)
               : NULL;
}

void gt_replace_node(struct gt_census *census, struct gt_node *node, struct gt_node replacement)
{
    count_node(census, node, -1);
    *node = replacement;
    count_node(census, node, 1);
}
