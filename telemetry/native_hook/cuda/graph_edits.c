/* Changes to single nodes of an executable graph. */
#include <string.h>

#include "calls.h"
#include "graphs.h"

/* Returns false if the node is of a type that runs nothing that is counted. */
static bool unpack(struct gt_edit_graph_call *edit)
{
    const void *parameters = edit->any->reserved1;
    if (edit->any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        edit->kernel = parameters;
    else if (edit->any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        edit->copy = &((const CUDA_MEMCPY_NODE_PARAMS *)parameters)->copyParams;
    else if (edit->any->type == CU_GRAPH_NODE_TYPE_MEMSET)
        edit->fill = parameters;
    else
        return edit->any->type == CU_GRAPH_NODE_TYPE_GRAPH ||
               edit->any->type >= CU_GRAPH_NODE_TYPE_CONDITIONAL;
    return true;
}

static bool apply(const struct gt_edit_graph_call *edit, struct gt_node *node,
                  const struct gt_context *context)
{
    if (edit->enabled) {
        node->disabled = !*edit->enabled;
    } else if (edit->kernel || edit->kernel_v1) {
        CUDA_KERNEL_NODE_PARAMS_v2 widened = {0};
        if (edit->kernel_v1)
            memcpy(&widened, edit->kernel_v1, sizeof *edit->kernel_v1);
        node->work = gt_kernel_work(edit->kernel ?: &widened, context);
    } else if (edit->copy) {
        node->work = gt_copy_work(edit->copy, context);
    } else if (edit->fill) {
        node->work = gt_fill_work(edit->fill, context);
    } else {
        return false;
    }
    return true;
}

void gt_after_edit_graph(struct gt_edit_graph_call *edit, CUresult result)
{
    bool traced = result == CUDA_SUCCESS && gt_active();
    struct gt_census *census = traced ? gt_census_of(edit->exec) : NULL;
    if (!census || (edit->any && !unpack(edit)))
        return;
    census->ever_disabled |= edit->enabled && !*edit->enabled;
    census->op = NULL;
    struct gt_node *node = gt_find_node(census, edit->node);
    struct gt_node edited = node ? *node : (struct gt_node){0};
    if (node && apply(edit, &edited, census->context))
        gt_replace_node(census, node, edited);
    else
        census->inexact = true;
}
