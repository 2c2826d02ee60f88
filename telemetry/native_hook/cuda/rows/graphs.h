/* The rows of entry_points.h for graphs. */

/* clang-format off */
TWO(cuStreamBeginCapture, , 10000, _ptsz, 10000, (CUstream s), (s), begin_capture)
TWO(cuStreamBeginCapture, _v2, 10010, _ptsz, 10010,
    (CUstream s, CUstreamCaptureMode mode), (s, mode), begin_capture)
TWO(cuStreamBeginCaptureToGraph, , 12030, _ptsz, 12030,
    (CUstream s, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
     size_t count, CUstreamCaptureMode mode),
    (s, graph, after, edges, count, mode),
    begin_capture)
TWO(cuStreamBeginRecaptureToGraph, , 13030, _ptsz, 13030,
    (CUstream s, CUstreamCaptureMode mode, CUgraph graph, CUgraphRecaptureCallback differs,
     void *argument),
    (s, mode, graph, differs, argument),
    begin_capture)
TWO(cuStreamEndCapture, , 10000, _ptsz, 10000,
    (CUstream s, CUgraph *graph), (s, graph), end_capture, .stream = STREAM(s))

ONE(cuGraphInstantiate, , 10000,
    (CUgraphExec *exec, CUgraph graph, CUgraphNode *bad, char *log, size_t log_size),
    (exec, graph, bad, log, log_size),
    instantiate, .exec = exec, .graph = graph)
ONE(cuGraphInstantiate, _v2, 11000,
    (CUgraphExec *exec, CUgraph graph, CUgraphNode *bad, char *log, size_t log_size),
    (exec, graph, bad, log, log_size),
    instantiate, .exec = exec, .graph = graph)
ONE(cuGraphInstantiateWithFlags, , 11040,
    (CUgraphExec *exec, CUgraph graph, unsigned long long flags), (exec, graph, flags),
    instantiate, .exec = exec, .graph = graph)
TWO(cuGraphInstantiateWithParams, , 12000, _ptsz, 12000,
    (CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *how), (exec, graph, how),
    instantiate, .exec = exec, .graph = graph)
ONE(cuGraphExecUpdate, , 10020,
    (CUgraphExec exec, CUgraph graph, CUgraphNode *bad, CUgraphExecUpdateResult *outcome),
    (exec, graph, bad, outcome),
    instantiate, .exec = &exec, .graph = graph, .update = true)
ONE(cuGraphExecUpdate, _v2, 12000,
    (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
    (exec, graph, outcome),
    instantiate, .exec = &exec, .graph = graph, .update = true)

#define EDIT(name, suffix, since, parameters, arguments, ...) \
    ONE(name, suffix, since, \
        (CUgraphExec exec, CUgraphNode node, LIST parameters), (exec, node, LIST arguments), \
        edit_graph, .exec = exec, .node = node, __VA_ARGS__)

EDIT(cuGraphExecKernelNodeSetParams, , 10010, (const CUDA_KERNEL_NODE_PARAMS_v1 *to), (to),
     .kernel_v1 = to)
EDIT(cuGraphExecKernelNodeSetParams, _v2, 12000, (const CUDA_KERNEL_NODE_PARAMS_v2 *to), (to),
     .kernel = to)
EDIT(cuGraphExecMemcpyNodeSetParams, , 10020,
     (const CUDA_MEMCPY3D *to, CUcontext context), (to, context), .copy = to)
EDIT(cuGraphExecMemsetNodeSetParams, , 10020,
     (const CUDA_MEMSET_NODE_PARAMS *to, CUcontext context), (to, context), .fill = to)
EDIT(cuGraphExecChildGraphNodeSetParams, , 11010, (CUgraph to), (to))
EDIT(cuGraphExecNodeSetParams, , 12020, (CUgraphNodeParams *to), (to), .any = to)
EDIT(cuGraphNodeSetEnabled, , 11060, (unsigned to), (to), .enabled = &to)

TWO(cuGraphLaunch, , 10000, _ptsz, 10000,
    (CUgraphExec exec, CUstream s), (exec, s), graph, .exec = exec, .stream = STREAM(s))
ONE(cuGraphExecDestroy, , 10000, (CUgraphExec exec), (exec), destroy_graph, .exec = exec)
/* clang-format on */

#undef EDIT
