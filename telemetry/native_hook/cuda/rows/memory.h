/* The rows of entry_points.h for memory. */

/* clang-format off */
ONE(cuMemAlloc, _v2, 3020, (CUdeviceptr *address, size_t bytes), (address, bytes),
    allocate, .address = address, .bytes = bytes)
ONE(cuMemAllocPitch, _v2, 3020,
    (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element),
    (address, pitch, width, height, element),
    allocate, .address = address, .bytes = width * height, .pitch = pitch, .rows = height)
ONE(cuMemAllocManaged, , 6000,
    (CUdeviceptr *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_MANAGED)
TWO(cuMemAllocAsync, , 11020, _ptsz, 11020,
    (CUdeviceptr *address, size_t bytes, CUstream s), (address, bytes, s),
    allocate, .address = address, .bytes = bytes, .stream = STREAM(s))
TWO(cuMemAllocFromPoolAsync, , 11020, _ptsz, 11020,
    (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream s), (address, bytes, pool, s),
    allocate, .address = address, .bytes = bytes, .stream = STREAM(s), .from_pool = true)
ONE(cuMemAllocHost, _v2, 3020, (void **address, size_t bytes), (address, bytes),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_PINNED)
ONE(cuMemHostAlloc, , 2020, (void **address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = address, .bytes = bytes, .kind = GT_MEMORY_PINNED)
ONE(cuMemHostRegister, , 4000,
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = &address, .bytes = bytes, .kind = GT_MEMORY_PINNED,
    .flags = GT_MEMORY_REGISTERED)
ONE(cuMemHostRegister, _v2, 6050,
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags),
    allocate, .address = &address, .bytes = bytes, .kind = GT_MEMORY_PINNED,
    .flags = GT_MEMORY_REGISTERED)

ONE(cuMemFree, _v2, 3020, (CUdeviceptr address), (address), free, .address = address)
TWO(cuMemFreeAsync, , 11020, _ptsz, 11020, (CUdeviceptr address, CUstream s), (address, s),
    free, .address = address)
ONE(cuMemFreeHost, , 2000, (void *address), (address), free, .address = (uintptr_t)address)
ONE(cuMemHostUnregister, , 4000, (void *address), (address),
    free, .address = (uintptr_t)address, .flags = GT_MEMORY_REGISTERED)

ONE(cuArrayCreate, _v2, 3020, (CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape), (array, shape),
    allocate, .address = array, .bytes = gt_flat_array_bytes(shape), .array = true,
    .flags = GT_MEMORY_HANDLE)
ONE(cuArray3DCreate, _v2, 3020,
    (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape), (array, shape),
    allocate, .address = array, .bytes = gt_array_bytes(shape, 1), .array = true,
    .flags = GT_MEMORY_HANDLE)
ONE(cuMipmappedArrayCreate, , 5000,
    (CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels),
    (array, shape, levels),
    allocate, .address = array, .bytes = gt_array_bytes(shape, levels), .array = true,
    .flags = GT_MEMORY_HANDLE)
ONE(cuArrayDestroy, , 2000, (CUarray array), (array),
    free, .address = (uintptr_t)array, .flags = GT_MEMORY_HANDLE)
ONE(cuMipmappedArrayDestroy, , 5000, (CUmipmappedArray array), (array),
    free, .address = (uintptr_t)array, .flags = GT_MEMORY_HANDLE)

ONE(cuMemCreate, , 10020,
    (CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
     unsigned long long flags),
    (handle, bytes, properties, flags),
    create_physical, .handle = handle, .bytes = bytes, .properties = properties)
ONE(cuMemRetainAllocationHandle, , 11000,
    (CUmemGenericAllocationHandle *handle, void *address), (handle, address),
    retain_physical, .handle = handle)
ONE(cuMemRelease, , 10020, (CUmemGenericAllocationHandle handle), (handle),
    release_physical, .handle = handle)
ONE(cuMemMap, , 10020,
    (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    (address, bytes, offset, handle, flags),
    map, .address = address, .bytes = bytes, .handle = handle)
ONE(cuMemUnmap, , 10020, (CUdeviceptr address, size_t bytes), (address, bytes),
    unmap, .address = address, .bytes = bytes)
/* clang-format on */
