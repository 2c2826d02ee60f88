/* Allocations, pinned pages and their release. hsa_memory_register is not among them, since the
 * runtime does nothing for it. */
#include "hsa/hook.h"

enum {
    RUNTIME = 1, /* The owner of everything: hsa_shut_down frees what is left. */
};

enum gt_outcome gt_hsa_outcome(gt_hsa_status status)
{
    if (status == GT_HSA_STATUS_SUCCESS)
        return GT_SUCCEEDED;
    return status == GT_HSA_STATUS_ERROR_OUT_OF_RESOURCES ? GT_OUT_OF_MEMORY : GT_FAILED;
}

void gt_hsa_allocated(const struct gt_allocation *allocation, gt_hsa_status status,
                      uint64_t begin_ns)
{
    /* The runtime says this of more than a pool can ever give, and of a pool that gives nothing. */
    bool too_large = status == GT_HSA_STATUS_ERROR_INVALID_ALLOCATION &&
                     !(allocation->flags & GT_MEMORY_GROUP_SEGMENT);
    enum gt_outcome outcome = too_large ? GT_OUT_OF_MEMORY : gt_hsa_outcome(status);
    struct gt_allocation reported = *allocation;
    if (outcome == GT_OUT_OF_MEMORY)
        reported.free_bytes = gt_hsa_free_bytes(allocation->device);
    gt_memory_allocated(&reported, outcome, begin_ns);
}

struct gt_allocation gt_hsa_allocation(struct gt_hsa_pool pool, uint32_t flags, uint64_t address,
                                       uint64_t bytes)
{
    return (struct gt_allocation){
        .address = address,
        .bytes = bytes,
        .owner = RUNTIME,
        .device = pool.device,
        .flags = pool.flags | flags,
        .kind = pool.device == GT_HOST ? GT_MEMORY_PINNED : GT_MEMORY_DEVICE,
    };
}

static void report_allocation(uint64_t pool_handle, void *const *result, size_t bytes,
                              gt_hsa_status status, uint64_t begin_ns)
{
    const struct gt_hsa_pool *pool = gt_active() ? gt_hsa_pool(pool_handle) : NULL;
    if (!pool)
        return;
    uint64_t address = status == GT_HSA_STATUS_SUCCESS ? (uintptr_t)*result : 0;
    if (address)
        gt_hsa_place_add(&(struct gt_hsa_place){.address = address, .bytes = bytes, .pool = *pool});
    struct gt_allocation allocation = gt_hsa_allocation(*pool, 0, address, bytes);
    gt_hsa_allocated(&allocation, status, begin_ns);
}

static void report_lock(uint64_t pool_handle, void *pages, size_t bytes, gt_hsa_status status,
                        uint64_t begin_ns)
{
    if (!gt_active())
        return;
    const struct gt_hsa_pool *pool = gt_hsa_pool(pool_handle);
    gt_hsa_copies_note_pinning(bytes);
    struct gt_hsa_pool host = {.device = GT_HOST, .flags = pool ? pool->flags : 0};
    struct gt_allocation allocation =
        gt_hsa_allocation(host, GT_MEMORY_REGISTERED, (uintptr_t)pages, bytes);
    gt_memory_allocated(&allocation, gt_hsa_outcome(status), begin_ns);
}

static gt_hsa_status on_memory_allocate(uint64_t region, size_t bytes, void **address)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.memory_allocate(region, bytes, address);
    report_allocation(region, address, bytes, status, begin_ns);
    return status;
}

static gt_hsa_status on_amd_memory_pool_allocate(uint64_t pool, size_t bytes, uint32_t flags,
                                                 void **address)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.amd_memory_pool_allocate(pool, bytes, flags, address);
    report_allocation(pool, address, bytes, status, begin_ns);
    return status;
}

static gt_hsa_status on_amd_memory_lock(void *pages, size_t bytes, uint64_t *agents,
                                        int agent_count, void **agent_address)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.amd_memory_lock(pages, bytes, agents, agent_count, agent_address);
    report_lock(0, pages, bytes, status, begin_ns);
    return status;
}

static gt_hsa_status on_amd_memory_lock_to_pool(void *pages, size_t bytes, uint64_t *agents,
                                                int agent_count, uint64_t pool, uint32_t flags,
                                                void **agent_address)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.amd_memory_lock_to_pool(pages, bytes, agents, agent_count, pool,
                                                          flags, agent_address);
    report_lock(pool, pages, bytes, status, begin_ns);
    return status;
}

static gt_hsa_status release(gt_hsa_status (*entry)(void *), void *address, uint32_t flags)
{
    if (!gt_active() || !address)
        return entry(address);
    uint64_t begin_ns = gt_now_ns();
    struct gt_claim *claim = gt_memory_claim((uintptr_t)address, flags);
    struct gt_hsa_place place = {0};
    if (!(flags & GT_MEMORY_REGISTERED) && claim)
        place = gt_hsa_place_remove((uintptr_t)address);
    gt_hsa_status status = entry(address);
    gt_memory_settle(claim, status == GT_HSA_STATUS_SUCCESS, begin_ns);
    if (status != GT_HSA_STATUS_SUCCESS) {
        gt_hsa_place_add(&place);
        struct gt_hsa_pool pool = gt_hsa_place_at((uintptr_t)address).pool;
        struct gt_allocation asked = gt_hsa_allocation(pool, flags, (uintptr_t)address, 0);
        gt_memory_report(GT_RECORD_FREE, &asked, GT_FAILED, begin_ns);
    }
    return status;
}

static gt_hsa_status on_memory_free(void *address)
{
    return release(gt_hsa.memory_free, address, 0);
}

static gt_hsa_status on_amd_memory_pool_free(void *address)
{
    return release(gt_hsa.amd_memory_pool_free, address, 0);
}

static gt_hsa_status on_amd_memory_unlock(void *pages)
{
    return release(gt_hsa.amd_memory_unlock, pages, GT_MEMORY_REGISTERED);
}

void gt_hsa_attach_memory(void)
{
    GT_HSA_REPLACE(memory_allocate);
    GT_HSA_REPLACE(memory_free);
    GT_HSA_REPLACE(amd_memory_pool_allocate);
    GT_HSA_REPLACE(amd_memory_pool_free);
    GT_HSA_REPLACE(amd_memory_lock);
    GT_HSA_REPLACE(amd_memory_lock_to_pool);
    GT_HSA_REPLACE(amd_memory_unlock);
    gt_hsa_attach_access();
    gt_hsa_attach_virtual_memory();
}

void gt_hsa_detach_memory(void)
{
    gt_memory_release_owner(RUNTIME);
    gt_hsa_detach_virtual_memory();
    gt_hsa_places_clear();
}
