/* Arrays, and the copies that can reach them. */
#include "stub.h"

API cuMemAlloc_v2(CUdeviceptr *address, size_t bytes);

struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    CUdeviceptr memory;
};

API cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    CUdeviceptr memory;
    CUresult result = shape ? cuMemAlloc_v2(&memory, shape->Width) : INVALID_VALUE;
    if (result == CUDA_SUCCESS)
        *(*array = malloc(sizeof **array)) = (struct CUarray_st){*shape, memory};
    return result;
}

API cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *s)
{
    return cuArray3DCreate_v2(
        array, &(CUDA_ARRAY3D_DESCRIPTOR){s->Width, s->Height, 0, s->Format, s->NumChannels});
}

API cuMipmappedArrayCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels)
{
    return cuArray3DCreate_v2(array, shape);
}

API cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    *shape = array->shape;
    return CUDA_SUCCESS;
}

API cuArrayDestroy(CUarray array)
{
    free(array);
    return CUDA_SUCCESS;
}

API cuMipmappedArrayDestroy(CUarray array)
{
    return cuArrayDestroy(array);
}

#define COPY(name, parameters, ...)                                                                \
    API name##_v2 parameters                                                                       \
    {                                                                                              \
        return copy(__VA_ARGS__);                                                                  \
    }

/* clang-format off */
COPY(cuMemcpyHtoA, (CUarray to, size_t at, CUdeviceptr from, size_t n),
     to->memory, from, n, NULL, true)
COPY(cuMemcpyDtoA, (CUarray to, size_t at, CUdeviceptr from, size_t n),
     to->memory, from, n, NULL, true)
COPY(cuMemcpyAtoH, (CUdeviceptr to, CUarray from, size_t at, size_t n),
     to, from->memory, n, NULL, true)
COPY(cuMemcpyAtoD, (CUdeviceptr to, CUarray from, size_t at, size_t n),
     to, from->memory, n, NULL, true)
COPY(cuMemcpyAtoA, (CUarray to, size_t at, CUarray from, size_t from_at, size_t n),
     to->memory, from->memory, n, NULL, true)
COPY(cuMemcpyHtoAAsync, (CUarray to, size_t at, CUdeviceptr from, size_t n, CUstream s),
     to->memory, from, n, s, false)
COPY(cuMemcpyAtoHAsync, (CUdeviceptr to, CUarray from, size_t at, size_t n, CUstream s),
     to, from->memory, n, s, false)
/* clang-format on */

static CUdeviceptr address_of(CUmemcpy3DOperand operand)
{
    bool is_array = operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY;
    return is_array ? ((CUarray)operand.op[0])->memory : operand.op[0];
}

API cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags,
                                  CUstream stream)
{
    return copy(address_of(box->dst), address_of(box->src), box->extent.width, stream, false);
}

API cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, unsigned long long flags,
                            CUstream stream)
{
    CUresult result = boxes ? CUDA_SUCCESS : INVALID_VALUE;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = cuMemcpy3DWithAttributesAsync(&boxes[i], flags, stream);
    return result;
}

API cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed,
                         unsigned long long flags, CUstream stream)
{
    return cuMemcpy3DBatchAsync_v2(count, boxes, flags, stream);
}
