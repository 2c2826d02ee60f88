/* The rows of entry_points.h for kernels. */

/* clang-format off */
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
ONE(cuLaunchCooperativeKernelMultiDevice, , 9000,
    (CUDA_LAUNCH_PARAMS *launches, unsigned count, unsigned flags), (launches, count, flags),
    multi_device, .launches = launches, .count = count)

/* The oldest ways. The block's size was set by an earlier call, and goes unrecorded. */
ONE(cuLaunch, , 2000, (CUfunction f), (f),
    kernel, .function = f, .stream = STREAM(NULL), .shape = gt_shape(1, 1, 1, 0, 0, 0, 0))
ONE(cuLaunchGrid, , 2000, (CUfunction f, int gx, int gy), (f, gx, gy),
    kernel, .function = f, .stream = STREAM(NULL), .shape = gt_shape(gx, gy, 1, 0, 0, 0, 0))
ONE(cuLaunchGridAsync, , 2000, (CUfunction f, int gx, int gy, CUstream s), (f, gx, gy, s),
    kernel, .function = f, .stream = STREAM(s), .shape = gt_shape(gx, gy, 1, 0, 0, 0, 0))

ONE(cuModuleUnload, , 2000, (CUmodule module), (module), unload)
ONE(cuLibraryUnload, , 12000, (CUlibrary library), (library), unload)
/* clang-format on */
