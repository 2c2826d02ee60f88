/* Memory from cuMemCreate. It lasts until its handles are all released and its mappings are all
 * gone, and programs do those in either order. */
#include <stdlib.h>

#include "calls.h"
#include "core/map.h"
#include "memory.h"

/* The producer knows it by this struct's address, which unlike the handle is never reused early. */
struct physical {
    CUmemGenericAllocationHandle handle;
    uint64_t references;
};

struct mapping {
    struct physical *physical; /* NULL for another process's memory. */
    uint64_t address, bytes;
    struct mapping *next_claimed;
};

static struct gt_map by_handle, by_address;
/* Never held across a call to the driver, which can wait for the device. What a call may give up
 * is claimed before it, since another thread can then be given the same handle or address. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct physical *find(CUmemGenericAllocationHandle handle)
{
    return handle ? gt_map_get(&by_handle, handle) : NULL;
}

static struct physical *hold(struct physical *physical)
{
    if (physical)
        physical->references++;
    return physical;
}

static void drop(struct physical *physical, uint64_t begin_ns)
{
    if (!physical || --physical->references)
        return;
    if (find(physical->handle) == physical)
        gt_map_remove(&by_handle, physical->handle);
    gt_memory_settle(gt_memory_claim((uintptr_t)physical, GT_MEMORY_HANDLE), true, begin_ns);
    free(physical);
}

static struct physical *add(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = handle ? malloc(sizeof *physical) : NULL;
    if (!physical)
        return NULL;
    *physical = (struct physical){handle, 1};
    pthread_mutex_lock(&lock);
    bool added = gt_map_put(&by_handle, handle, physical);
    pthread_mutex_unlock(&lock);
    if (added)
        return physical;
    free(physical);
    return NULL;
}

void gt_before_create_physical(struct gt_create_physical_call *call)
{
    if (call->properties && gt_tracing())
        call->begin_ns = gt_now_ns();
}

void gt_after_create_physical(struct gt_create_physical_call *call, CUresult result)
{
    if (!call->begin_ns)
        return;
    CUmemLocation location = call->properties->location;
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN)
        location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, *(uint8_t *)&location.id};
    bool on_device = location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    struct gt_allocation allocation = {
        .bytes = call->bytes,
        .device = on_device ? gt_device_of(location.id) : GT_HOST,
        .flags = GT_MEMORY_HANDLE,
        .kind = on_device ? GT_MEMORY_DEVICE : GT_MEMORY_PINNED,
    };
    if (result != CUDA_SUCCESS || (allocation.address = (uintptr_t)add(*call->handle)))
        gt_report_allocation(&allocation, result, call->begin_ns);
}

void gt_after_retain_physical(struct gt_retain_physical_call *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !gt_active())
        return;
    pthread_mutex_lock(&lock);
    hold(find(*call->handle));
    pthread_mutex_unlock(&lock);
}

void gt_after_map(struct gt_map_call *call, CUresult result)
{
    struct mapping *mapping;
    if (result != CUDA_SUCCESS || !gt_active() || !(mapping = malloc(sizeof *mapping)))
        return;
    pthread_mutex_lock(&lock);
    if (gt_map_put(&by_address, call->address, mapping))
        *mapping = (struct mapping){hold(find(call->handle)), call->address, call->bytes, NULL};
    else
        free(mapping);
    pthread_mutex_unlock(&lock);
}

void gt_before_release_physical(struct gt_release_physical_call *call)
{
    if (!gt_active())
        return;
    call->begin_ns = gt_now_ns();
    pthread_mutex_lock(&lock);
    call->claimed = hold(find(call->handle));
    pthread_mutex_unlock(&lock);
}

void gt_after_release_physical(struct gt_release_physical_call *call, CUresult result)
{
    if (!call->claimed)
        return;
    pthread_mutex_lock(&lock);
    if (result == CUDA_SUCCESS && call->claimed->references > 1)
        call->claimed->references--;
    drop(call->claimed, call->begin_ns);
    pthread_mutex_unlock(&lock);
}

/* One call may cover several mappings that lie end to end. */
void gt_before_unmap(struct gt_unmap_call *call)
{
    if (!gt_active())
        return;
    call->begin_ns = gt_now_ns();
    struct mapping *mapping;
    pthread_mutex_lock(&lock);
    for (uint64_t done = 0;
         done < call->bytes && (mapping = gt_map_remove(&by_address, call->address + done));
         done += mapping->bytes) {
        mapping->next_claimed = call->claimed;
        call->claimed = mapping;
    }
    pthread_mutex_unlock(&lock);
}

void gt_after_unmap(struct gt_unmap_call *call, CUresult result)
{
    if (!call->claimed)
        return;
    pthread_mutex_lock(&lock);
    for (struct mapping *mapping = call->claimed, *next; mapping; mapping = next) {
        next = mapping->next_claimed;
        if (result == CUDA_SUCCESS || !gt_map_put(&by_address, mapping->address, mapping)) {
            drop(mapping->physical, call->begin_ns);
            free(mapping);
        }
    }
    pthread_mutex_unlock(&lock);
}
