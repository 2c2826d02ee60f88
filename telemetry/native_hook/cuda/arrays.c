#include "arrays.h"

static uint64_t format_bytes(CUarray_format format, unsigned channels)
{
    switch ((int)format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    /* The normalised formats come in threes, of one, two and four channels. */
    case CU_AD_FORMAT_UNORM_INT8X1 ... CU_AD_FORMAT_UNORM_INT16X1 - 1:
    case CU_AD_FORMAT_SNORM_INT8X1 ... CU_AD_FORMAT_SNORM_INT16X1 - 1:
        return 1 << (format - CU_AD_FORMAT_UNORM_INT8X1) % 3;
    case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT8X1 - 1:
    case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4:
        return 2 << (format - CU_AD_FORMAT_UNORM_INT8X1) % 3;
    default:
        return 0;
    }
}

uint64_t gt_element_bytes(CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR described;
    if (gt_driver.cuArray3DGetDescriptor(&described, array) != CUDA_SUCCESS)
        return 0;
    return format_bytes(described.Format, described.NumChannels);
}

uint64_t gt_array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels)
{
    if (!array || array->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return 0;
    bool layered = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    uint64_t layers = layered ? array->Depth : 1;
    uint64_t width = array->Width, height = array->Height, depth = layered ? 0 : array->Depth;
    /* Each level halves the last. The driver makes at least one, and stops at a single element. */
    uint64_t elements = 0;
    for (unsigned level = 0; level < gt_max(levels, 1) && (width | height | depth); level++) {
        elements += gt_max(width, 1) * gt_max(height, 1) * gt_max(depth, 1);
        width /= 2, height /= 2, depth /= 2;
    }
    return elements * layers * format_bytes(array->Format, array->NumChannels);
}

uint64_t gt_flat_array_bytes(const CUDA_ARRAY_DESCRIPTOR *array)
{
    if (!array)
        return 0;
    return array->Width * gt_max(array->Height, 1) *
           format_bytes(array->Format, array->NumChannels);
}
