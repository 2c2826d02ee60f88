#include "graphs.h"

#include <stdio.h>

#include "calls.h"
#include "core/map.h"

/* From CUgraphExec to census. The driver has programs serialise their calls on one graph, so a
 * census needs no lock. */
static struct gt_map graphs;

/* Ops are few and last for good, and kernels' names have the better claim to them. */
enum {
    MAX_NAMED_GRAPHS = 128,
};

static struct gt_map named_ops;
static uint32_t named_count;

struct gt_census *gt_census_of(CUgraphExec exec)
{
    return exec ? gt_map_get(&graphs, (uintptr_t)exec) : NULL;
}

static void forget(CUgraphExec exec)
{
    gt_free_census(gt_map_remove(&graphs, (uintptr_t)exec));
}

/* Even at level off, since the graph may be destroyed long before its executable's last launch. */
void gt_after_instantiate(struct gt_instantiate_call *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !gt_tracing())
        return;
    const struct gt_census *earlier = call->update ? gt_census_of(*call->exec) : NULL;
    bool launched = earlier && earlier->launched;
    bool ever_disabled = earlier && earlier->ever_disabled;
    forget(*call->exec);
    struct gt_context *context = gt_context(NULL);
    struct gt_census *census = context ? gt_take_census(call->graph, context, !call->update) : NULL;
    if (!census)
        return;
    census->launched = launched;
    /* An update leaves nodes switched off, and only the driver knows which of the new they are. */
    census->ever_disabled = ever_disabled;
    census->inexact |= ever_disabled;
    if (!gt_map_put(&graphs, (uintptr_t)*call->exec, census))
        gt_free_census(census);
}

static struct gt_op *op_named(uint32_t id, uint32_t device, uint8_t flags)
{
    uint64_t key = (uint64_t)id << 32 | device << 16 | flags << 8 | 1;
    struct gt_op *op = gt_map_get(&named_ops, key);
    if (op)
        return op;
    if (gt_load(&named_count) >= MAX_NAMED_GRAPHS)
        return gt_named_op(GT_OP_GRAPH, device, flags, 0, "", 0);
    gt_add(&named_count, 1);
    char name[9];
    int length = snprintf(name, sizeof name, "%08x", id);
    op = gt_named_op(GT_OP_GRAPH, device, flags, 0, name, length);
    gt_map_put(&named_ops, key, op);
    return op;
}

static struct gt_op *op_of(struct gt_census *census, uint32_t device)
{
    if (!census)
        return gt_named_op(GT_OP_GRAPH, device, GT_OP_INEXACT, 0, "", 0);
    if (!census->op)
        census->op = op_named(census->fingerprint, device, census->inexact ? GT_OP_INEXACT : 0);
    return census->op;
}

void gt_before_graph(struct gt_graph_call *call)
{
    struct gt_launch *launch = &call->launch;
    if (!call->exec || !gt_launch_begin(launch, call->stream))
        return;
    struct gt_census *census = gt_census_of(call->exec);
    call->census = census;
    if (census) {
        launch->first_of_graph = !census->launched;
        census->launched = true;
    }
    launch->op = op_of(census, launch->stream->context->device);
    if (!(gt_at_full() && gt_offer_graph(launch, call->stream, call->exec, census)))
        gt_launch_sample(launch, call->stream);
}

void gt_after_graph(struct gt_graph_call *call, CUresult result)
{
    if (!gt_launch_end(&call->launch, result, 0, 0, 0) || !call->census)
        return;
    for (size_t i = 0; i < call->census->count; i++) {
        const struct gt_tally *tally = &call->census->tallies[i];
        gt_count_nodes(tally->op, tally->nodes, tally->bytes);
    }
}

void gt_before_destroy_graph(struct gt_destroy_graph_call *call)
{
    if (gt_active() && call->exec)
        forget(call->exec);
}

static bool free_if_owned(uint64_t key, void *value, void *context)
{
    (void)key;
    struct gt_census *census = value;
    bool owned = census->context == context;
    if (owned)
        gt_free_census(census);
    return owned;
}

void gt_forget_graphs(struct gt_context *context)
{
    gt_map_sweep(&graphs, free_if_owned, context);
}
