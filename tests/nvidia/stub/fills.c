/* A fill takes a nanosecond a byte. */
#include "stub.h"

static CUresult fill(CUdeviceptr to, unsigned element, size_t width, size_t height, CUstream stream,
                     bool blocking)
{
    LOCKED;
    if (!to)
        return INVALID_VALUE;
    struct CUgraphNode_st node = {
        CU_GRAPH_NODE_TYPE_MEMSET, element * width * height,
        .fill = {.dst = to, .elementSize = element, .width = width, .height = height}};
    CUresult result = submit(stream, node);
    if (result == CUDA_SUCCESS && blocking && type_of(to) != CU_MEMORYTYPE_DEVICE)
        wait_for_stream(find_stream(stream));
    return result;
}

#define FILL(name, element, height, ...)                                                           \
    API name##_v2(CUdeviceptr to, __VA_ARGS__)                                                     \
    {                                                                                              \
        return fill(to, element, width, height, NULL, true);                                       \
    }                                                                                              \
    API name##_v2_ptds(CUdeviceptr to, __VA_ARGS__)                                                \
    {                                                                                              \
        return fill(to, element, width, height, CU_STREAM_PER_THREAD, true);                       \
    }                                                                                              \
    API name##Async(CUdeviceptr to, __VA_ARGS__, CUstream stream)                                  \
    {                                                                                              \
        return fill(to, element, width, height, stream, false);                                    \
    }                                                                                              \
    API name##Async_ptsz(CUdeviceptr to, __VA_ARGS__, CUstream stream)                             \
    {                                                                                              \
        return fill(to, element, width, height, stream ?: CU_STREAM_PER_THREAD, false);            \
    }
#define FILLS(bits)                                                                                \
    FILL(cuMemsetD##bits, bits / 8, 1, unsigned value, size_t width)                               \
    FILL(cuMemsetD2D##bits, bits / 8, rows, size_t pitch, unsigned value, size_t width, size_t rows)

FILLS(8)
FILLS(16)
FILLS(32)
