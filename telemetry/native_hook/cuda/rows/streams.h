/* The rows of entry_points.h for streams, waits and contexts. */

/* clang-format off */
/* Streams and waits. */

ONE(cuStreamCreate, , 2000, (CUstream *s, unsigned flags), (s, flags), create_stream, .stream = s)
ONE(cuStreamCreateWithPriority, , 5050,
    (CUstream *s, unsigned flags, int priority), (s, flags, priority), create_stream, .stream = s)
ONE(cuGreenCtxStreamCreate, , 12050,
    (CUstream *s, CUgreenCtx green, unsigned flags, int priority), (s, green, flags, priority),
    create_stream, .stream = s)
ONE(cuStreamDestroy, , 2000, (CUstream s), (s), destroy_stream, .stream = s)
ONE(cuStreamDestroy, _v2, 4000, (CUstream s), (s), destroy_stream, .stream = s)
TWO(cuStreamBeginCaptureToCig, , 13010, _ptsz, 13010,
    (CUstream s, CUstreamCigCaptureParams *how), (s, how), begin_graphics)
TWO(cuStreamEndCaptureToCig, , 13010, _ptsz, 13010, (CUstream s), (s), end_graphics)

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
    retain_primary, .device = device, .green = green)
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
