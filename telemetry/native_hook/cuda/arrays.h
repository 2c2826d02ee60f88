/* The sizes of CUDA arrays: of their elements, without the padding that only the driver knows. */
#ifndef GT_CUDA_ARRAYS_H
#define GT_CUDA_ARRAYS_H

#include "driver.h"

/* 0 if the format is a compressed or a video one, which has no whole number of bytes for each. */
uint64_t gt_element_bytes(CUarray array);

/* Also 0 if the array has no memory of its own. Both accept NULL. */
uint64_t gt_array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels);
uint64_t gt_flat_array_bytes(const CUDA_ARRAY_DESCRIPTOR *array);

#endif
