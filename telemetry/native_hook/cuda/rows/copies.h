/* The rows of entry_points.h for copies and fills. */

/* clang-format off */
/* Copies. Most have a blocking and an asynchronous form, which adds a stream. */

#define BLOCKING_COPY(name, suffix, since, parameters, arguments, ...) \
    TWO(name, suffix, since, _ptds, 7000, parameters, arguments, \
        copy, .stream = STREAM(NULL), .blocking = true, .copy = __VA_ARGS__)
#define COPY(name, suffix, since, parameters, arguments, ...) \
    BLOCKING_COPY(name, suffix, since, parameters, arguments, __VA_ARGS__) \
    TWO(name##Async, suffix, since, _ptsz, 7000, \
        (LIST parameters, CUstream s), (LIST arguments, s), \
        copy, .stream = STREAM(s), .copy = __VA_ARGS__)

COPY(cuMemcpy, , 4000, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_anywhere(to), gt_anywhere(from), .bytes = bytes})
COPY(cuMemcpyHtoD, _v2, 3020, (CUdeviceptr to, const void *from, size_t bytes), (to, from, bytes),
     {gt_on_device(to, NULL), gt_on_host(from), .bytes = bytes})
COPY(cuMemcpyDtoH, _v2, 3020, (void *to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_on_host(to), gt_on_device(from, NULL), .bytes = bytes})
COPY(cuMemcpyDtoD, _v2, 3020, (CUdeviceptr to, CUdeviceptr from, size_t bytes), (to, from, bytes),
     {gt_on_device(to, NULL), gt_on_device(from, NULL), .bytes = bytes})
COPY(cuMemcpyPeer, , 4000,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes),
     (to, to_context, from, from_context, bytes),
     {gt_on_device(to, to_context), gt_on_device(from, from_context), .bytes = bytes})
COPY(cuMemcpy2D, _v2, 3020, (const CUDA_MEMCPY2D *copy), (copy), gt_copy_2d(copy))
COPY(cuMemcpy3D, _v2, 3020, (const CUDA_MEMCPY3D *copy), (copy), gt_copy_3d(copy))
COPY(cuMemcpy3DPeer, , 4000, (const CUDA_MEMCPY3D_PEER *copy), (copy), gt_copy_3d(copy))
BLOCKING_COPY(cuMemcpy2DUnaligned, _v2, 3020, (const CUDA_MEMCPY2D *copy), (copy), gt_copy_2d(copy))

COPY(cuMemcpyHtoA, _v2, 3020,
     (CUarray to, size_t offset, const void *from, size_t bytes), (to, offset, from, bytes),
     {gt_in_array(), gt_on_host(from), .bytes = bytes})
COPY(cuMemcpyAtoH, _v2, 3020,
     (void *to, CUarray from, size_t offset, size_t bytes), (to, from, offset, bytes),
     {gt_on_host(to), gt_in_array(), .bytes = bytes})
BLOCKING_COPY(cuMemcpyDtoA, _v2, 3020,
    (CUarray to, size_t offset, CUdeviceptr from, size_t bytes), (to, offset, from, bytes),
    {gt_in_array(), gt_on_device(from, NULL), .bytes = bytes})
BLOCKING_COPY(cuMemcpyAtoD, _v2, 3020,
    (CUdeviceptr to, CUarray from, size_t offset, size_t bytes), (to, from, offset, bytes),
    {gt_on_device(to, NULL), gt_in_array(), .bytes = bytes})
BLOCKING_COPY(cuMemcpyAtoA, _v2, 3020,
    (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t bytes),
    (to, to_offset, from, from_offset, bytes),
    {gt_in_array(), gt_in_array(), .bytes = bytes})

TWO(cuMemcpyBatchAsync, , 12080, _ptsz, 12080,
    (CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *how,
     size_t *how_indices, size_t how_count, size_t *failed, CUstream s),
    (to, from, bytes, count, how, how_indices, how_count, failed, s),
    copy_batch, .batch = {count, to, from, .bytes = bytes}, .stream = STREAM(s))
TWO(cuMemcpyBatchAsync, _v2, 13000, _ptsz, 13000,
    (CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *how,
     size_t *how_indices, size_t how_count, CUstream s),
    (to, from, bytes, count, how, how_indices, how_count, s),
    copy_batch, .batch = {count, to, from, .bytes = bytes}, .stream = STREAM(s))
TWO(cuMemcpy3DBatchAsync, , 12080, _ptsz, 12080,
    (size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed, unsigned long long flags,
     CUstream s),
    (count, boxes, failed, flags, s),
    copy_batch, .batch = {count, .boxes = boxes}, .stream = STREAM(s))
TWO(cuMemcpy3DBatchAsync, _v2, 13000, _ptsz, 13000,
    (size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, unsigned long long flags, CUstream s),
    (count, boxes, flags, s),
    copy_batch, .batch = {count, .boxes = boxes}, .stream = STREAM(s))

/* Batches of one. Their attributes can make them block, so they too go untimed. */
TWO(cuMemcpyWithAttributesAsync, , 13020, _ptsz, 13020,
    (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *how, CUstream s),
    (to, from, bytes, how, s),
    copy_batch, .batch = {1, &to, &from, .bytes = &bytes}, .stream = STREAM(s))
TWO(cuMemcpy3DWithAttributesAsync, , 13020, _ptsz, 13020,
    (CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags, CUstream s), (box, flags, s),
    copy_batch, .batch = {1, .boxes = box}, .stream = STREAM(s))

/* Fills, in the same two forms. Widths count elements. */

#define FILL(name, parameters, arguments, size) \
    TWO(name, _v2, 3020, _ptds, 7000, parameters, arguments, \
        fill, .stream = STREAM(NULL), .blocking = true, .address = to, .bytes = size) \
    TWO(name##Async, , 3020, _ptsz, 7000, (LIST parameters, CUstream s), (LIST arguments, s), \
        fill, .stream = STREAM(s), .bytes = size)
#define FILLS(bits, element) \
    FILL(cuMemsetD##bits, (CUdeviceptr to, element value, size_t width), (to, value, width), \
         width * sizeof value) \
    FILL(cuMemsetD2D##bits, \
         (CUdeviceptr to, size_t pitch, element value, size_t width, size_t height), \
         (to, pitch, value, width, height), width * height * sizeof value)

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
/* clang-format on */

#undef FILLS
#undef FILL
#undef COPY
#undef BLOCKING_COPY
