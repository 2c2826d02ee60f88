/* Which device each of the runtime's agents and memory pools belongs to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hsa/hook.h"

enum {
    TEXT_BYTES = 65, /* The runtime writes 64 at most, not always terminated. */
};

static struct gt_map gpus;              /* Agent to device index, which is never GT_HOST. */
static struct gt_map pools;             /* To gt_hsa_pool. A pool's handle is also its region's. */
static uint64_t cpu;                    /* The first CPU agent. */
static uint64_t agents[GT_MAX_DEVICES]; /* By device index. */

static uint32_t agent_number(uint64_t agent, uint32_t attribute)
{
    uint32_t number = 0;
    gt_hsa.agent_get_info(agent, attribute, &number);
    return number;
}

/* An agent's index would not do, since ROCR_VISIBLE_DEVICES changes it. */
static uint32_t identify_gpu(uint64_t agent)
{
    char id[TEXT_BYTES] = "", model[TEXT_BYTES] = "";
    gt_hsa.agent_get_info(agent, GT_HSA_AMD_AGENT_INFO_UUID, id);
    if (!id[0] || strcmp(id, "GPU-XX") == 0) {
        uint32_t location = agent_number(agent, GT_HSA_AMD_AGENT_INFO_BDFID);
        snprintf(id, sizeof id, "PCI-%04x:%02x:%02x.%x",
                 agent_number(agent, GT_HSA_AMD_AGENT_INFO_DOMAIN), location >> 8 & 0xff,
                 location >> 3 & 0x1f, location & 7);
    }
    gt_hsa.agent_get_info(agent, GT_HSA_AMD_AGENT_INFO_PRODUCT_NAME, model);
    if (!model[0])
        gt_hsa.agent_get_info(agent, GT_HSA_AGENT_INFO_NAME, model);
    return gt_device(id, model);
}

static uint32_t pool_flags(uint64_t pool)
{
    uint32_t segment = 0, global = 0;
    bool by_all = false;
    gt_hsa.amd_memory_pool_get_info(pool, GT_HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
    gt_hsa.amd_memory_pool_get_info(pool, GT_HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &global);
    gt_hsa.amd_memory_pool_get_info(pool, GT_HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL, &by_all);

    uint32_t flags = by_all ? GT_MEMORY_ACCESSIBLE_BY_ALL : 0;
    if (global & (GT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                  GT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED))
        flags |= GT_MEMORY_FINE_GRAINED;
    if (global & GT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
        flags |= GT_MEMORY_COARSE_GRAINED;
    if (global & GT_HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT)
        flags |= GT_MEMORY_KERNARG;
    if (segment == GT_HSA_AMD_SEGMENT_READONLY)
        flags |= GT_MEMORY_READ_ONLY;
    if (segment == GT_HSA_AMD_SEGMENT_GROUP)
        flags |= GT_MEMORY_GROUP_SEGMENT;
    return flags;
}

static uint32_t access_of(uint64_t agent, uint64_t pool)
{
    uint32_t access = GT_HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
    gt_hsa.amd_agent_memory_pool_get_info(agent, pool, GT_HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                                          &access);
    return access;
}

/* HIP asks the same before it puts kernel arguments in a GPU's memory. */
static bool cpu_can_read(uint64_t pool)
{
    return access_of(cpu, pool) != GT_HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

static void note_capacity(uint64_t handle, const struct gt_hsa_pool *pool)
{
    size_t bytes = 0;
    gt_hsa.amd_memory_pool_get_info(handle, GT_HSA_AMD_MEMORY_POOL_INFO_SIZE, &bytes);
    if (pool->flags & GT_MEMORY_COARSE_GRAINED)
        gt_memory_capacity(pool->device, bytes);
}

static gt_hsa_status note_pool(uint64_t handle, void *device)
{
    struct gt_hsa_pool *pool = gt_hsa_pool(handle) ? NULL : malloc(sizeof *pool);
    if (pool) {
        *pool = (struct gt_hsa_pool){*(uint32_t *)device, pool_flags(handle), cpu_can_read(handle)};
        note_capacity(handle, pool);
        if (!gt_map_put(&pools, handle, pool))
            free(pool);
    }
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status note_agent(uint64_t agent, void *unused)
{
    (void)unused;
    bool is_gpu = agent_number(agent, GT_HSA_AGENT_INFO_DEVICE) == GT_HSA_DEVICE_TYPE_GPU;
    uint32_t device = is_gpu ? identify_gpu(agent) : GT_HOST;
    agents[device] = agent;
    if (is_gpu && (device == GT_HOST || !gt_map_put(&gpus, agent, (void *)(uintptr_t)device)))
        gt_degrade(GT_STATE_NO_KERNELS, "there is no room to trace all of this process's GPUs");
    else
        gt_hsa.amd_agent_iterate_memory_pools(agent, note_pool, &device);
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status note_cpu(uint64_t agent, void *unused)
{
    (void)unused;
    if (!cpu && agent_number(agent, GT_HSA_AGENT_INFO_DEVICE) == GT_HSA_DEVICE_TYPE_CPU)
        cpu = agent;
    return GT_HSA_STATUS_SUCCESS;
}

void gt_hsa_attach_agents(void)
{
    cpu = 0;
    gt_hsa.iterate_agents(note_cpu, NULL);
    gt_hsa.iterate_agents(note_agent, NULL);
}

void gt_hsa_detach_agents(void)
{
    gt_map_clear(&gpus, NULL);
    gt_map_clear(&pools, free);
}

uint32_t gt_hsa_device(uint64_t agent)
{
    return agent ? (uintptr_t)gt_map_get(&gpus, agent) : GT_HOST;
}

uint64_t gt_hsa_free_bytes(uint32_t device)
{
    uint64_t bytes = 0;
    if (device != GT_HOST)
        gt_hsa.agent_get_info(agents[device], GT_HSA_AMD_AGENT_INFO_MEMORY_AVAIL, &bytes);
    return bytes;
}

const struct gt_hsa_pool *gt_hsa_pool(uint64_t handle)
{
    return handle ? gt_map_get(&pools, handle) : NULL;
}

/* Only a pool's owner has access to it without asking. */
static gt_hsa_status note_if_owner(uint64_t agent, void *pool)
{
    uint32_t device = gt_hsa_device(agent);
    if (access_of(agent, *(uint64_t *)pool) == GT_HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT)
        note_pool(*(uint64_t *)pool, &device);
    return GT_HSA_STATUS_SUCCESS;
}

const struct gt_hsa_pool *gt_hsa_unlisted_pool(uint64_t handle)
{
    if (handle && !gt_hsa_pool(handle))
        gt_hsa.iterate_agents(note_if_owner, &handle);
    return gt_hsa_pool(handle);
}
