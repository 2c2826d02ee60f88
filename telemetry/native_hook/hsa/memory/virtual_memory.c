/* Physical memory that is known by a handle, and its mappings. It is freed once it has neither a
 * reference nor a mapping. A handle that we did not see created is another process's memory. */
#include "hsa/hook.h"

/* Held around the runtime's calls, which exclude each other anyway, so that a handle or an address
 * is not given out again before we have forgotten it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map uses; /* Handle to its references plus its mappings. */

static void add_use(uint64_t handle)
{
    uintptr_t count = (uintptr_t)gt_map_get(&uses, handle);
    if (count)
        gt_map_put(&uses, handle, (void *)(count + 1));
}

static void end_use(uint64_t handle, uint64_t begin_ns)
{
    uintptr_t count = (uintptr_t)gt_map_get(&uses, handle);
    if (count > 1)
        gt_map_put(&uses, handle, (void *)(count - 1));
    else if (gt_map_remove(&uses, handle))
        gt_memory_settle(gt_memory_claim(handle, GT_MEMORY_HANDLE), true, begin_ns);
}

static struct gt_hsa_pool pool_of(uint64_t handle)
{
    uint64_t pool_handle = 0;
    uint32_t type;
    gt_hsa.amd_vmem_get_alloc_properties_from_handle(handle, &pool_handle, &type);
    const struct gt_hsa_pool *pool = gt_hsa_unlisted_pool(pool_handle);
    /* The CPU can read a mapping only while it has been given access. */
    return pool ? (struct gt_hsa_pool){.device = pool->device, .flags = pool->flags}
                : (struct gt_hsa_pool){0};
}

static void report(enum gt_record_type type, struct gt_hsa_place place, gt_hsa_status status,
                   uint64_t begin_ns)
{
    struct gt_allocation memory = gt_hsa_allocation(place.pool, 0, place.address, place.bytes);
    gt_memory_report(type, &memory, gt_hsa_outcome(status), begin_ns);
}

static gt_hsa_status on_amd_vmem_handle_create(uint64_t pool_handle, size_t bytes, uint32_t type,
                                               uint64_t flags, uint64_t *result)
{
    const struct gt_hsa_pool *pool = gt_active() ? gt_hsa_pool(pool_handle) : NULL;
    if (!pool)
        return gt_hsa.amd_vmem_handle_create(pool_handle, bytes, type, flags, result);
    uint64_t begin_ns = gt_now_ns();
    pthread_mutex_lock(&lock);
    gt_hsa_status status = gt_hsa.amd_vmem_handle_create(pool_handle, bytes, type, flags, result);
    uint64_t handle = status == GT_HSA_STATUS_SUCCESS ? *result : 0;
    if (handle)
        gt_map_put(&uses, handle, (void *)1);
    struct gt_allocation allocation = gt_hsa_allocation(*pool, GT_MEMORY_HANDLE, handle, bytes);
    gt_hsa_allocated(&allocation, status, begin_ns);
    pthread_mutex_unlock(&lock);
    return status;
}

static gt_hsa_status on_amd_vmem_handle_release(uint64_t handle)
{
    if (!gt_active() || !handle)
        return gt_hsa.amd_vmem_handle_release(handle);
    uint64_t begin_ns = gt_now_ns();
    pthread_mutex_lock(&lock);
    gt_hsa_status status = gt_hsa.amd_vmem_handle_release(handle);
    if (status == GT_HSA_STATUS_SUCCESS) {
        end_use(handle, begin_ns);
    } else {
        struct gt_allocation asked =
            gt_hsa_allocation((struct gt_hsa_pool){0}, GT_MEMORY_HANDLE, handle, 0);
        gt_memory_report(GT_RECORD_FREE, &asked, GT_FAILED, begin_ns);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static gt_hsa_status note_reference(gt_hsa_status status, const uint64_t *handle)
{
    if (status == GT_HSA_STATUS_SUCCESS && gt_active()) {
        pthread_mutex_lock(&lock);
        add_use(*handle);
        pthread_mutex_unlock(&lock);
    }
    return status;
}

static gt_hsa_status on_amd_vmem_retain_alloc_handle(uint64_t *handle, void *address)
{
    return note_reference(gt_hsa.amd_vmem_retain_alloc_handle(handle, address), handle);
}

/* A process that imports its own memory may be given the handle that it has already. */
static gt_hsa_status on_amd_vmem_import_shareable_handle(int file, uint64_t *handle)
{
    return note_reference(gt_hsa.amd_vmem_import_shareable_handle(file, handle), handle);
}

static gt_hsa_status on_amd_vmem_map(void *address, size_t bytes, size_t offset, uint64_t handle,
                                     uint64_t flags)
{
    if (!gt_active())
        return gt_hsa.amd_vmem_map(address, bytes, offset, handle, flags);
    uint64_t begin_ns = gt_now_ns();
    pthread_mutex_lock(&lock);
    gt_hsa_status status = gt_hsa.amd_vmem_map(address, bytes, offset, handle, flags);
    struct gt_hsa_place place = {.address = (uintptr_t)address, .bytes = bytes, .handle = handle};
    if (status == GT_HSA_STATUS_SUCCESS) {
        place.pool = pool_of(handle);
        add_use(handle);
        gt_hsa_place_add(&place);
    }
    report(GT_RECORD_MAP, place, status, begin_ns);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Newer runtimes unmap a run of mappings in one call. */
static void forget_mappings(uint64_t address, uint64_t end, uint64_t begin_ns)
{
    while (address < end) {
        struct gt_hsa_place place = gt_hsa_place_remove(address);
        if (!place.handle)
            return;
        report(GT_RECORD_UNMAP, place, GT_HSA_STATUS_SUCCESS, begin_ns);
        end_use(place.handle, begin_ns);
        address += place.bytes;
    }
}

static gt_hsa_status on_amd_vmem_unmap(void *start, size_t bytes)
{
    if (!gt_active())
        return gt_hsa.amd_vmem_unmap(start, bytes);
    uint64_t begin_ns = gt_now_ns(), address = (uintptr_t)start;
    pthread_mutex_lock(&lock);
    gt_hsa_status status = gt_hsa.amd_vmem_unmap(start, bytes);
    if (status == GT_HSA_STATUS_SUCCESS)
        forget_mappings(address, address + bytes, begin_ns);
    else
        report(GT_RECORD_UNMAP,
               (struct gt_hsa_place){address, bytes, 0, gt_hsa_place_at(address).pool}, status,
               begin_ns);
    pthread_mutex_unlock(&lock);
    return status;
}

void gt_hsa_attach_virtual_memory(void)
{
    GT_HSA_REPLACE(amd_vmem_handle_create);
    GT_HSA_REPLACE(amd_vmem_handle_release);
    GT_HSA_REPLACE(amd_vmem_retain_alloc_handle);
    GT_HSA_REPLACE(amd_vmem_import_shareable_handle);
    GT_HSA_REPLACE(amd_vmem_map);
    GT_HSA_REPLACE(amd_vmem_unmap);
}

void gt_hsa_detach_virtual_memory(void)
{
    gt_map_clear(&uses, NULL);
}
