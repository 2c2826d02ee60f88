/* Every driver entry point that the hook wraps. Include it with GT_ENTRY defined:
 *
 *   GT_ENTRY(name, suffix, since, stream_suffix, default_stream, parameters, arguments, kind, ...)
 *
 *   name, since     What cuGetProcAddress is asked for to get this signature. A later version
 *                   with another signature is another row, and passes through until it has one.
 *   suffixes        Joined to the name, they give the symbol that the driver exports.
 *   default_stream  What a null stream means here. Rows apply it with STREAM().
 *   kind, ...       The wrapper fills a `struct gt_KIND_call` (calls.h) from these initialisers,
 *                   and hands it to gt_before_KIND and gt_after_KIND. `real` is the driver's
 * function.
 */

/* clang-format off */
#define ONE(name, suffix, since, ...) GT_ENTRY(name, suffix, since, , CU_STREAM_LEGACY, __VA_ARGS__)
/* With its twin for per-thread default streams. */
#define TWO(name, suffix, since, twin_suffix, twin_since, ...) \
    ONE(name, suffix, since, __VA_ARGS__) \
    GT_ENTRY(name, suffix, twin_since, twin_suffix, CU_STREAM_PER_THREAD, __VA_ARGS__)

/* Look-ups. */

ONE(cuGetProcAddress, , 11030,
    (const char *name, void **found, int version, cuuint64_t flags),
    (name, found, version, flags),
    lookup, .name = name, .found = found, .ask_v1 = real)
ONE(cuGetProcAddress, _v2, 12000,
    (const char *name, void **found, int version, cuuint64_t flags,
     CUdriverProcAddressQueryResult *status),
    (name, found, version, flags, status),
    lookup, .name = name, .found = found, .ask = real)

/* Kernels. */

TWO(cuLaunchKernel, , 4000, _ptsz, 7000,
    (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
     unsigned shared, CUstream s, void **parameters, void **extra),
    (f, gx, gy, gz, bx, by, bz, shared, s, parameters, extra),
    kernel, .function = f, .stream = STREAM(s), .shape = gt_shape(gx, gy, gz, bx, by, bz, shared))
TWO(cuLaunchCooperativeKernel, , 9000, _ptsz, 9000,
    (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
     unsigned shared, CUstream s, void **parameters),
    (f, gx, gy, gz, bx, by, bz, shared, s, parameters),
    kernel, .function = f, .stream = STREAM(s), .shape = gt_shape(gx, gy, gz, bx, by, bz, shared))
TWO(cuLaunchKernelEx, , 11060, _ptsz, 11060,
    (const CUlaunchConfig *config, CUfunction f, void **parameters, void **extra),
    (config, f, parameters, extra),
    kernel, .function = f, .stream = STREAM(config ? config->hStream : NULL),
    .shape = gt_configured_shape(config))
ONE(cuModuleUnload, , 2000, (CUmodule module), (module), unload)
ONE(cuLibraryUnload, , 12000, (CUlibrary library), (library), unload)

/* Graphs. */

TWO(cuStreamBeginCapture, , 10000, _ptsz, 10000, (CUstream s), (s), begin_capture)
TWO(cuStreamBeginCapture, _v2, 10010, _ptsz, 10010,
    (CUstream s, CUstreamCaptureMode mode), (s, mode), begin_capture)
TWO(cuStreamBeginCaptureToGraph, , 12030, _ptsz, 12030,
    (CUstream s, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
     size_t count, CUstreamCaptureMode mode),
    (s, graph, after, edges, count, mode),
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

#define LIST(...) __VA_ARGS__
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

/* Copies. Each has a blocking and an asynchronous form, which adds a stream. */

#define COPY(name, suffix, since, parameters, arguments, ...) \
    TWO(name, suffix, since, _ptds, 7000, parameters, arguments, \
        copy, .stream = STREAM(NULL), .blocking = true, .copy = __VA_ARGS__) \
    TWO(name##Async, suffix, since, _ptsz, 7000, \
        (LIST parameters, CUstream s), (LIST arguments, s), \
        copy, .stream = STREAM(s), .copy = __VA_ARGS__)

COPY(cuMemcpy, , 4000, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_anywhere(to), gt_anywhere(from), bytes})
COPY(cuMemcpyHtoD, _v2, 3020, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes),
     {gt_on_device(to, NULL), gt_on_host(from), bytes})
COPY(cuMemcpyDtoH, _v2, 3020, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_on_host(to), gt_on_device(from, NULL), bytes})
COPY(cuMemcpyDtoD, _v2, 3020, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_on_device(to, NULL), gt_on_device(from, NULL), bytes})
COPY(cuMemcpyPeer, , 4000,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes),
     (to, to_context, from, from_context, bytes),
     {gt_on_device(to, to_context), gt_on_device(from, from_context), bytes})
COPY(cuMemcpy2D, _v2, 3020, (const CUDA_MEMCPY2D *copy), (copy), gt_copy_2d(copy))
COPY(cuMemcpy3D, _v2, 3020, (const CUDA_MEMCPY3D *copy), (copy), gt_copy_3d(copy))
COPY(cuMemcpy3DPeer, , 4000, (const CUDA_MEMCPY3D_PEER *copy), (copy), gt_copy_3d(copy))
TWO(cuMemcpy2DUnaligned, _v2, 3020, _ptds, 7000, (const CUDA_MEMCPY2D *copy), (copy),
    copy, .stream = STREAM(NULL), .blocking = true, .copy = gt_copy_2d(copy))

TWO(cuMemcpyBatchAsync, , 12080, _ptsz, 12080,
    (CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *how,
     size_t *how_indices, size_t how_count, size_t *failed, CUstream s),
    (to, from, bytes, count, how, how_indices, how_count, failed, s),
    copy_batch, .batch = {count, to, from, bytes}, .stream = STREAM(s))
TWO(cuMemcpyBatchAsync, _v2, 13000, _ptsz, 13000,
    (CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *how,
     size_t *how_indices, size_t how_count, CUstream s),
    (to, from, bytes, count, how, how_indices, how_count, s),
    copy_batch, .batch = {count, to, from, bytes}, .stream = STREAM(s))

/* Fills, in the same two forms. Widths count elements. */

#define FILL(name, parameters, arguments, size) \
    TWO(name, _v2, 3020, _ptds, 7000, parameters, arguments, \
        fill, .stream = STREAM(NULL), .blocking = true, .address = to, .bytes = size) \
    TWO(name##Async, , 3020, _ptsz, 7000, (LIST parameters, CUstream s), (LIST arguments, s), \
        fill, .stream = STREAM(s), .bytes = size)
#define FILLS(bits, element) \
    FILL(cuMemsetD##bits, (CUdeviceptr to, element value, size_t width), (to, value, width), \
         width * sizeof value) \
    FILL(cuMemsetD2D##bits, \
         (CUdeviceptr to, size_t pitch, element value, size_t width, size_t height), \
         (to, pitch, value, width, height), width * height * sizeof value)

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)

/* Memory. */

ONE(cuMemAlloc, _v2, 3020, (CUdeviceptr *address, size_t bytes), (address, bytes),
    allocate, .address = address, .bytes = bytes)
ONE(cuMemAllocPitch, _v2, 3020,
    (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element),
    (address, pitch, width, height, element),
    allocate, .address = address, .bytes = width * height, .pitch = pitch, .rows = height)
ONE(cuMemAllocManaged, , 6000,
    (CUdeviceptr *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_MANAGED)
TWO(cuMemAllocAsync, , 11020, _ptsz, 11020,
    (CUdeviceptr *address, size_t bytes, CUstream s), (address, bytes, s),
    allocate, .address = address, .bytes = bytes, .stream = STREAM(s))
TWO(cuMemAllocFromPoolAsync, , 11020, _ptsz, 11020,
    (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream s), (address, bytes, pool, s),
    allocate, .address = address, .bytes = bytes, .stream = STREAM(s), .from_pool = true)
ONE(cuMemAllocHost, _v2, 3020, (void **address, size_t bytes), (address, bytes),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_PINNED)
ONE(cuMemHostAlloc, , 2020, (void **address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_PINNED)
ONE(cuMemHostRegister, , 4000,
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = &address, .bytes = bytes, .kind = GT_MEMORY_PINNED,
    .flags = GT_MEMORY_REGISTERED)
ONE(cuMemHostRegister, _v2, 6050,
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = &address, .bytes = bytes, .kind = GT_MEMORY_PINNED,
    .flags = GT_MEMORY_REGISTERED)

ONE(cuMemFree, _v2, 3020, (CUdeviceptr address), (address), free, .address = address)
TWO(cuMemFreeAsync, , 11020, _ptsz, 11020, (CUdeviceptr address, CUstream s), (address, s),
    free, .address = address)
ONE(cuMemFreeHost, , 2000, (void *address), (address), free, .address = (uintptr_t)address)
ONE(cuMemHostUnregister, , 4000, (void *address), (address),
    free, .address = (uintptr_t)address, .flags = GT_MEMORY_REGISTERED)

ONE(cuMemCreate, , 10020,
    (CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
     unsigned long long flags),
    (handle, bytes, properties, flags),
    create_physical, .handle = handle, .bytes = bytes, .properties = properties)
ONE(cuMemRetainAllocationHandle, , 11000,
    (CUmemGenericAllocationHandle *handle, void *address), (handle, address),
    retain_physical, .handle = handle)
ONE(cuMemRelease, , 10020, (CUmemGenericAllocationHandle handle), (handle),
    release_physical, .handle = handle)
ONE(cuMemMap, , 10020,
    (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    (address, bytes, offset, handle, flags),
    map, .address = address, .bytes = bytes, .handle = handle)
ONE(cuMemUnmap, , 10020, (CUdeviceptr address, size_t bytes), (address, bytes),
    unmap, .address = address, .bytes = bytes)

/* Streams and waits. */

ONE(cuStreamCreate, , 2000, (CUstream *s, unsigned flags), (s, flags), create_stream, .stream = s)
ONE(cuStreamCreateWithPriority, , 5050,
    (CUstream *s, unsigned flags, int priority), (s, flags, priority), create_stream, .stream = s)
ONE(cuGreenCtxStreamCreate, , 12050,
    (CUstream *s, CUgreenCtx green, unsigned flags, int priority), (s, green, flags, priority),
    create_stream, .stream = s)
ONE(cuStreamDestroy, , 2000, (CUstream s), (s), destroy_stream, .stream = s)
ONE(cuStreamDestroy, _v2, 4000, (CUstream s), (s), destroy_stream, .stream = s)

TWO(cuStreamSynchronize, , 2000, _ptsz, 7000, (CUstream s), (s),
    stream_wait, .stream = STREAM(s), .blocking = true)
TWO(cuStreamQuery, , 2000, _ptsz, 7000, (CUstream s), (s), stream_wait, .stream = STREAM(s))
ONE(cuEventSynchronize, , 2000, (CUevent event), (event), event_wait)
ONE(cuCtxSynchronize, , 2000, (void), (), context_wait)
ONE(cuCtxSynchronize, _v2, 13000, (CUcontext context), (context), context_wait, .handle = context)

/* The lives of contexts. */

ONE(cuDevicePrimaryCtxRetain, , 7000, (CUcontext *context, CUdevice device), (context, device),
    retain_primary, .device = device)
ONE(cuGreenCtxCreate, , 12040,
    (CUgreenCtx *green, CUdevResourceDesc resources, CUdevice device, unsigned flags),
    (green, resources, device, flags),
    retain_primary, .device = device)
ONE(cuCtxDestroy, , 2000, (CUcontext context), (context), end_context, .handle = context)
ONE(cuCtxDestroy, _v2, 4000, (CUcontext context), (context), end_context, .handle = context)
ONE(cuCtxDetach, , 2000, (CUcontext context), (context),
    end_context, .handle = context, .detach = true)
ONE(cuGreenCtxDestroy, , 12040, (CUgreenCtx green), (green), end_green, .green = green)
ONE(cuDevicePrimaryCtxRelease, , 7000, (CUdevice device), (device),
    release_primary, .device = device)
ONE(cuDevicePrimaryCtxRelease, _v2, 11000, (CUdevice device), (device),
    release_primary, .device = device)
ONE(cuDevicePrimaryCtxReset, , 7000, (CUdevice device), (device),
    release_primary, .device = device, .reset = true)
ONE(cuDevicePrimaryCtxReset, _v2, 11000, (CUdevice device), (device),
    release_primary, .device = device, .reset = true)
/* clang-format on */

#undef FILLS
#undef FILL
#undef COPY
#undef EDIT
#undef LIST
#undef TWO
#undef ONE
#undef GT_ENTRY
