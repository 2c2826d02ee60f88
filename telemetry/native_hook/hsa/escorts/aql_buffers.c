/* Memory for aqlprofile. It comes through the saved entries, so it is never the application's. */
#include <string.h>

#include "aqlprofile.h"

enum {
    PAGE_BYTES = 4096,
};

struct pool_search {
    uint32_t required, preferred; /* gt_memory_flag, the second only as to GT_MEMORY_KERNARG. */
    uint64_t found;
    bool is_preferred;
};

static gt_hsa_status consider_pool(uint64_t handle, void *data)
{
    struct pool_search *search = data;
    const struct gt_hsa_pool *pool = gt_hsa_pool(handle);
    if (pool && pool->flags & search->required && !search->is_preferred) {
        search->found = handle;
        search->is_preferred = (pool->flags & GT_MEMORY_KERNARG) == search->preferred;
    }
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status consider_host(uint64_t agent, void *search)
{
    if (gt_hsa_device(agent) == GT_HOST)
        gt_hsa.amd_agent_iterate_memory_pools(agent, consider_pool, search);
    return GT_HSA_STATUS_SUCCESS;
}

/* 0 if there is none. The host's kernarg pool is the one that the GPU does not cache. */
static uint64_t pool_for(uint64_t agent, uint32_t flags)
{
    struct pool_search search = {.required = GT_MEMORY_COARSE_GRAINED};
    if (flags & GT_AQL_HOST_ACCESS) {
        search.required = GT_MEMORY_FINE_GRAINED;
        if ((flags & GT_AQL_HINT_MASK) == GT_AQL_HINT_DEVICE_UNCACHED)
            search.preferred = GT_MEMORY_KERNARG;
        gt_hsa.iterate_agents(consider_host, &search);
    } else {
        gt_hsa.amd_agent_iterate_memory_pools(agent, consider_pool, &search);
    }
    return search.found;
}

gt_hsa_status gt_aql_allocate(void **address, uint64_t bytes, uint32_t flags, void *data)
{
    struct gt_aql_buffers *buffers = data;
    uint64_t pool = pool_for(buffers->agent, flags);
    if (!pool || buffers->count == GT_COUNT(buffers->held))
        return GT_HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    bytes = gt_max((bytes + PAGE_BYTES - 1) / PAGE_BYTES, 1) * PAGE_BYTES;
    /* The GPU fetches commands only from executable memory. In a runtime that refuses the flag, all
     * memory is. */
    gt_hsa_status status = gt_hsa.amd_memory_pool_allocate(
        pool, bytes, GT_HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG, address);
    if (status == GT_HSA_STATUS_ERROR_INVALID_ARGUMENT)
        status = gt_hsa.amd_memory_pool_allocate(pool, bytes, 0, address);
    if (status != GT_HSA_STATUS_SUCCESS)
        return status;
    buffers->held[buffers->count++] = *address;
    if (!(flags & GT_AQL_HOST_ACCESS))
        return GT_HSA_STATUS_SUCCESS;
    memset(*address, 0, bytes);
    return gt_hsa.amd_agents_allow_access(1, &buffers->agent, NULL, *address);
}

void gt_aql_free(void *address, void *buffers)
{
    (void)address, (void)buffers;
}

gt_hsa_status gt_aql_copy(void *to, const void *from, size_t bytes, void *buffers)
{
    (void)buffers;
    return bytes ? gt_hsa.memory_copy(to, from, bytes) : GT_HSA_STATUS_SUCCESS;
}

void gt_aql_release(struct gt_aql_buffers *buffers)
{
    while (buffers->count)
        gt_hsa.amd_memory_pool_free(buffers->held[--buffers->count]);
}
