// Allocates under a green context, ends that context, and prints how much the driver still knows
// of.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

static void check(CUresult result)
{
    if (result != CUDA_SUCCESS)
        exit(result);
}

int main()
{
    CUcontext primary, lent;
    CUdevResource processors;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUdeviceptr address, base;
    size_t bytes = 0;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&primary, 0));
    check(cuDeviceGetDevResource(0, &processors, CU_DEV_RESOURCE_TYPE_SM));
    check(cuDevResourceGenerateDesc(&description, &processors, 1));
    check(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    check(cuCtxFromGreenCtx(&lent, green));
    check(cuCtxSetCurrent(lent));
    check(cuMemAlloc(&address, 4 << 20));
    check(cuCtxSetCurrent(primary));
    check(cuGreenCtxDestroy(green));
    cuMemGetAddressRange(&base, &bytes, address);
    printf("%zu\n", bytes);
}
