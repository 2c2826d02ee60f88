/* Graphs, whose nodes run one after another. */
#include "stub.h"

struct CUgraphExec_st {
    bool uploaded;
    CUgraph graph;
    uint64_t duration_ns;
};

void add_node(CUgraph graph, struct CUgraphNode_st node)
{
    node.next = graph->nodes;
    graph->nodes = memcpy(malloc(sizeof node), &node, sizeof node);
    graph->duration_ns += node.duration_ns;
}

API cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    LOCKED;
    find_stream(stream)->capture = calloc(1, sizeof(struct CUgraph_st));
    return CUDA_SUCCESS;
}

API cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph)
{
    return cuStreamBeginCapture_v2(stream, mode);
}

/* Work that is given to such a stream runs at once. */
API cuStreamBeginCaptureToCig(CUstream stream, void *parameters)
{
    LOCKED;
    find_stream(stream)->lent_to_graphics = true;
    return CUDA_SUCCESS;
}

API cuStreamEndCaptureToCig(CUstream stream)
{
    LOCKED;
    find_stream(stream)->lent_to_graphics = false;
    return CUDA_SUCCESS;
}

API cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    LOCKED;
    CUstream stream = find_stream(handle);
    *graph = stream->capture;
    stream->capture = NULL;
    return stream->capture_invalidated ? CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

API cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count, CUgraph child)
{
    add_node(graph,
             (struct CUgraphNode_st){CU_GRAPH_NODE_TYPE_GRAPH, child->duration_ns, .child = child});
    *node = graph->nodes;
    return CUDA_SUCCESS;
}

/* Reads only the type, with which the parameters begin. */
API cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                   const CUgraphNodeType *parameters)
{
    add_node(graph, (struct CUgraphNode_st){.type = *parameters});
    *node = graph->nodes;
    return CUDA_SUCCESS;
}

API cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    size_t found = 0;
    for (CUgraphNode node = graph->nodes; node; node = node->next, found++)
        if (nodes && found < *count)
            nodes[found] = node;
    *count = found;
    return CUDA_SUCCESS;
}

API cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->type;
    return CUDA_SUCCESS;
}

API cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    *kernel = node->kernel;
    return CUDA_SUCCESS;
}

API cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy)
{
    *copy = node->copy;
    return CUDA_SUCCESS;
}

API cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill)
{
    *fill = node->fill;
    return CUDA_SUCCESS;
}

API cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    *child = node->child;
    return CUDA_SUCCESS;
}

API cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome)
{
    exec->graph = graph;
    exec->duration_ns = graph->duration_ns;
    return CUDA_SUCCESS;
}

API cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    *exec = calloc(1, sizeof **exec);
    return cuGraphExecUpdate_v2(*exec, graph, NULL);
}

/* An edited graph keeps its duration. */
API cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    return CUDA_SUCCESS;
}

#define EDIT(name)                                                                                 \
    API name(CUgraphExec exec, CUgraphNode node, const void *to)                                   \
    {                                                                                              \
        return node && to ? CUDA_SUCCESS : INVALID_VALUE;                                          \
    }

EDIT(cuGraphExecKernelNodeSetParams)
EDIT(cuGraphExecKernelNodeSetParams_v2)
EDIT(cuGraphExecMemcpyNodeSetParams)
EDIT(cuGraphExecMemsetNodeSetParams)
EDIT(cuGraphExecChildGraphNodeSetParams)
EDIT(cuGraphExecNodeSetParams)

API cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    if (!gt_exchange(&exec->uploaded, true))
        linger("STUB_UPLOAD_MS");
    LOCKED;
    return submit(stream, (struct CUgraphNode_st){.duration_ns = exec->duration_ns,
                                                  .child = exec->graph,
                                                  .exec = exec});
}

API cuGraphExecDestroy(CUgraphExec exec)
{
    free(exec);
    return CUDA_SUCCESS;
}
