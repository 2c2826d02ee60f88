/* Memory and copies. Only pinned memory is real, and a copy takes a nanosecond a byte. */
#include "stub.h"

#define CAPACITY (UINT64_C(1) << 34)
/* A device address lies above all of the host's, and holds its device's ordinal. */
#define DEVICE_SHIFT 52

static struct range {
    uintptr_t start;
    size_t bytes;
} pinned[64];
static size_t pinned_count;

API cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    *bytes = CAPACITY;
    return CUDA_SUCCESS;
}

/* Allocations are not added up, so a test says what is left. */
static size_t bytes_left(void)
{
    const char *left = getenv("STUB_FREE_BYTES");
    return left ? strtoull(left, NULL, 10) : CAPACITY;
}

API cuMemGetInfo_v2(size_t *free_bytes, size_t *capacity)
{
    LOCKED;
    if (breaks_capture())
        return CAPTURE_UNSUPPORTED;
    *capacity = CAPACITY;
    *free_bytes = bytes_left();
    return CUDA_SUCCESS;
}

API cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    static uint64_t used;
    LOCKED;
    if (!current_context())
        return INVALID_CONTEXT;
    if (bytes == 0 || bytes > bytes_left())
        return bytes ? CUDA_ERROR_OUT_OF_MEMORY : INVALID_VALUE;
    *address = (current_context()->ordinal + UINT64_C(1)) << DEVICE_SHIFT | used;
    used += bytes;
    return CUDA_SUCCESS;
}

/* No driver has this: it stands for a future version that changes the signature. */
API cuMemAlloc_v3(size_t bytes, CUdeviceptr *address)
{
    return cuMemAlloc_v2(address, bytes);
}

API cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t rows, unsigned e)
{
    *pitch = (width + 511) / 512 * 512;
    return cuMemAlloc_v2(address, *pitch * rows);
}

API cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    return cuMemAlloc_v2(address, bytes);
}

API cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    return cuMemAlloc_v2(address, bytes);
}

API cuMemFree_v2(CUdeviceptr address)
{
    return address >> DEVICE_SHIFT ? CUDA_SUCCESS : INVALID_VALUE;
}

API cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    return cuMemFree_v2(address);
}

API cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags)
{
    LOCKED;
    if (breaks_capture())
        return CAPTURE_UNSUPPORTED;
    pinned[pinned_count++] = (struct range){(uintptr_t)address, bytes};
    return CUDA_SUCCESS;
}

API cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    if (getenv("STUB_NO_PINNED_MEMORY"))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = memset(malloc(bytes), 0x55, bytes);
    return cuMemHostRegister_v2(*address, bytes, flags);
}

/* A pool's handle is its device's ordinal plus one, and null for the host's. */
API cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    if (!pool)
        return cuMemHostAlloc((void **)address, bytes, 0);
    CUresult result = cuMemAlloc_v2(address, bytes);
    *address = (uintptr_t)pool << DEVICE_SHIFT | *address % (UINT64_C(1) << DEVICE_SHIFT);
    return result;
}

API cuMemHostUnregister(void *address)
{
    LOCKED;
    for (size_t i = 0; i < pinned_count; i++) {
        if (pinned[i].start == (uintptr_t)address) {
            pinned[i] = pinned[--pinned_count];
            return CUDA_SUCCESS;
        }
    }
    return INVALID_VALUE;
}

API cuMemFreeHost(void *address)
{
    return cuMemHostUnregister(address);
}

API cuMemHostGetDevicePointer_v2(CUdeviceptr *on_device, void *address, unsigned flags)
{
    *on_device = (uintptr_t)address;
    return CUDA_SUCCESS;
}

API cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                const CUmemAllocationProp *properties, unsigned long long flags)
{
    static uint64_t handles;
    *handle = gt_add(&handles, 1) + 1;
    return bytes > CAPACITY ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult wait_for_device(void)
{
    LOCKED;
    if (current_context())
        wait_for_context(current_context());
    return CUDA_SUCCESS;
}

API cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return wait_for_device();
}

API cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
             unsigned long long flags)
{
    return CUDA_SUCCESS;
}

API cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    return bytes % 4096 ? INVALID_VALUE : wait_for_device();
}

CUmemorytype type_of(CUdeviceptr address)
{
    for (size_t i = 0; i < pinned_count; i++)
        if (address - pinned[i].start < pinned[i].bytes)
            return CU_MEMORYTYPE_HOST;
    return address >> DEVICE_SHIFT ? CU_MEMORYTYPE_DEVICE : 0;
}

API cuPointerGetAttributes(unsigned count, CUpointer_attribute *wanted, void **answers,
                           CUdeviceptr address)
{
    LOCKED;
    int known[] = {[CU_POINTER_ATTRIBUTE_MEMORY_TYPE] = type_of(address),
                   [CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL] = (int)(address >> DEVICE_SHIFT) - 1};
    for (unsigned i = 0; i < count; i++)
        *(int *)answers[i] = known[wanted[i]];
    return CUDA_SUCCESS;
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, bool blocking)
{
    LOCKED;
    if (!to || !from)
        return INVALID_VALUE;
    CUDA_MEMCPY3D parameters = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = from,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = to,
                                .WidthInBytes = bytes,
                                .Height = 1,
                                .Depth = 1};
    CUresult result = submit(
        stream, (struct CUgraphNode_st){CU_GRAPH_NODE_TYPE_MEMCPY, bytes, .copy = parameters});
    if (result == CUDA_SUCCESS && (blocking || !type_of(to) || !type_of(from)))
        wait_for_stream(find_stream(stream));
    return result;
}

#define LIST(...) __VA_ARGS__
#define COPY(name, suffix, parameters, ...)                                                        \
    API name##suffix parameters                                                                    \
    {                                                                                              \
        return copy(__VA_ARGS__, NULL, true);                                                      \
    }                                                                                              \
    API name##Async##suffix(LIST parameters, CUstream stream)                                      \
    {                                                                                              \
        return copy(__VA_ARGS__, stream, false);                                                   \
    }
#define END(side) (c->side##Device ?: (uintptr_t)c->side##Host)

/* clang-format off */
COPY(cuMemcpy, , (CUdeviceptr to, CUdeviceptr from, size_t n), to, from, n)
COPY(cuMemcpyHtoD, _v2, (CUdeviceptr to, CUdeviceptr from, size_t n), to, from, n)
COPY(cuMemcpyDtoH, _v2, (CUdeviceptr to, CUdeviceptr from, size_t n), to, from, n)
COPY(cuMemcpyDtoD, _v2, (CUdeviceptr to, CUdeviceptr from, size_t n), to, from, n)
COPY(cuMemcpyPeer, , (CUdeviceptr to, CUcontext a, CUdeviceptr from, CUcontext b, size_t n),
     to, from, n)
COPY(cuMemcpy2D, _v2, (const CUDA_MEMCPY2D *c), END(dst), END(src), c->WidthInBytes * c->Height)
COPY(cuMemcpy3D, _v2, (const CUDA_MEMCPY3D *c),
     END(dst), END(src), c->WidthInBytes * c->Height * c->Depth)
/* clang-format on */

API cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                          CUmemcpyAttributes *how, size_t *indices, size_t kinds, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = copy(to[i], from[i], bytes[i], stream, false);
    return result;
}

API cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                CUmemcpyAttributes *how, CUstream stream)
{
    return copy(to, from, bytes, stream, false);
}
