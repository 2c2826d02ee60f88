/* The driver's functions that the hook itself calls. Include it with GT_DRIVER_CALL defined:
 *
 *   GT_DRIVER_CALL(name, suffix, since, parameters)
 */

/* clang-format off */
GT_DRIVER_CALL(cuArray3DGetDescriptor, _v2, 3020, (CUDA_ARRAY3D_DESCRIPTOR *, CUarray))
GT_DRIVER_CALL(cuCtxFromGreenCtx, , 12040, (CUcontext *, CUgreenCtx))
GT_DRIVER_CALL(cuCtxGetCurrent, , 4000, (CUcontext *))
GT_DRIVER_CALL(cuCtxGetDevice, , 2000, (CUdevice *))
GT_DRIVER_CALL(cuCtxPopCurrent, _v2, 4000, (CUcontext *))
GT_DRIVER_CALL(cuCtxPushCurrent, _v2, 4000, (CUcontext))
GT_DRIVER_CALL(cuDeviceGetName, , 2000, (char *, int, CUdevice))
GT_DRIVER_CALL(cuDeviceGetUuid, _v2, 11040, (CUuuid *, CUdevice))
GT_DRIVER_CALL(cuDevicePrimaryCtxGetState, , 7000, (CUdevice, unsigned *, int *))
GT_DRIVER_CALL(cuDevicePrimaryCtxRelease, _v2, 11000, (CUdevice))
GT_DRIVER_CALL(cuDevicePrimaryCtxRetain, , 7000, (CUcontext *, CUdevice))
GT_DRIVER_CALL(cuDeviceTotalMem, _v2, 3020, (size_t *, CUdevice))
GT_DRIVER_CALL(cuEventCreate, , 2000, (CUevent *, unsigned))
GT_DRIVER_CALL(cuEventElapsedTime, , 2000, (float *, CUevent, CUevent))
GT_DRIVER_CALL(cuEventQuery, , 2000, (CUevent))
GT_DRIVER_CALL(cuEventRecord, , 2000, (CUevent, CUstream))
GT_DRIVER_CALL(cuFuncGetName, , 12030, (const char **, CUfunction))
GT_DRIVER_CALL(cuFuncLoad, , 12040, (CUfunction))
GT_DRIVER_CALL(cuGraphChildGraphNodeGetGraph, , 10000, (CUgraphNode, CUgraph *))
GT_DRIVER_CALL(cuGraphGetNodes, , 10000, (CUgraph, CUgraphNode *, size_t *))
GT_DRIVER_CALL(cuGraphKernelNodeGetParams, _v2, 12000, (CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2 *))
GT_DRIVER_CALL(cuGraphMemcpyNodeGetParams, , 10000, (CUgraphNode, CUDA_MEMCPY3D *))
GT_DRIVER_CALL(cuGraphMemsetNodeGetParams, , 10000, (CUgraphNode, CUDA_MEMSET_NODE_PARAMS *))
GT_DRIVER_CALL(cuGraphNodeGetType, , 10000, (CUgraphNode, CUgraphNodeType *))
GT_DRIVER_CALL(cuKernelGetFunction, , 12000, (CUfunction *, CUkernel))
GT_DRIVER_CALL(cuKernelGetName, , 12030, (const char **, CUkernel))
GT_DRIVER_CALL(cuMemGetInfo, _v2, 3020, (size_t *, size_t *))
GT_DRIVER_CALL(cuMemHostAlloc, , 2020, (void **, size_t, unsigned))
GT_DRIVER_CALL(cuMemHostGetDevicePointer, _v2, 3020, (CUdeviceptr *, void *, unsigned))
GT_DRIVER_CALL(cuPointerGetAttributes, , 7000,
               (unsigned, CUpointer_attribute *, void **, CUdeviceptr))
GT_DRIVER_CALL(cuStreamCreate, , 2000, (CUstream *, unsigned))
GT_DRIVER_CALL(cuStreamGetCtx, , 9020, (CUstream, CUcontext *))
GT_DRIVER_CALL(cuStreamIsCapturing, , 10000, (CUstream, CUstreamCaptureStatus *))
GT_DRIVER_CALL(cuStreamQuery, , 2000, (CUstream))
GT_DRIVER_CALL(cuStreamWaitValue32, _v2, 11070, (CUstream, CUdeviceptr, cuuint32_t, unsigned))
GT_DRIVER_CALL(cuThreadExchangeStreamCaptureMode, , 10010, (CUstreamCaptureMode *))
/* clang-format on */

#undef GT_DRIVER_CALL
