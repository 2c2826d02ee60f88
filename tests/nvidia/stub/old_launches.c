/* The ways of launching that CUDA has deprecated. */
#include "stub.h"

API cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, CUstream stream, void **parameters, void **extra);

API cuLaunchGridAsync(CUfunction f, int width, int height, CUstream stream)
{
    return cuLaunchKernel(f, width, height, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

API cuLaunchGrid(CUfunction f, int width, int height)
{
    return cuLaunchGridAsync(f, width, height, NULL);
}

API cuLaunch(CUfunction f)
{
    return cuLaunchGrid(f, 1, 1);
}

API cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned count,
                                         unsigned flags)
{
    for (unsigned i = 0; i < count; i++)
        if (!launches || !launches[i].hStream)
            return INVALID_VALUE;
    for (unsigned i = 0; i < count; i++)
        cuLaunchGridAsync(launches[i].function, launches[i].gridDimX, 1, launches[i].hStream);
    return CUDA_SUCCESS;
}
