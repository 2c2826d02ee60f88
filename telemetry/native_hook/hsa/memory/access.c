/* Calls that let a device use memory that is already there. */
#include "hsa/hook.h"

/* `bytes` is 0 for the whole allocation. */
static void report(uint64_t agent, uint32_t permission, const void *address, uint64_t bytes,
                   gt_hsa_status status, uint64_t begin_ns)
{
    struct gt_hsa_place place = gt_hsa_place_at((uintptr_t)address);
    if (!place.bytes)
        place.pool.device = gt_hsa_locate((uintptr_t)address, GT_HOST);
    uint32_t flags = permission == GT_HSA_ACCESS_PERMISSION_NONE ? GT_MEMORY_NO_ACCESS
                     : permission == GT_HSA_ACCESS_PERMISSION_RO ? GT_MEMORY_READ_ONLY
                                                                 : 0;
    struct gt_allocation memory =
        gt_hsa_allocation(place.pool, flags, (uintptr_t)address, bytes ? bytes : place.bytes);
    memory.device = gt_hsa_device(agent);
    gt_memory_report(GT_RECORD_ACCESS, &memory, gt_hsa_outcome(status), begin_ns);
}

/* The list of a call that failed may be the reason, so it is not read. */
static void report_failure(const void *address, uint64_t bytes, gt_hsa_status status,
                           uint64_t begin_ns)
{
    report(0, GT_HSA_ACCESS_PERMISSION_RW, address, bytes, status, begin_ns);
}

static gt_hsa_status on_memory_assign_agent(void *address, uint64_t agent, uint32_t permission)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.memory_assign_agent(address, agent, permission);
    if (gt_active())
        report(agent, permission, address, 0, status, begin_ns);
    return status;
}

static gt_hsa_status on_amd_agents_allow_access(uint32_t count, const uint64_t *agents,
                                                const uint32_t *flags, const void *address)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.amd_agents_allow_access(count, agents, flags, address);
    if (!gt_active())
        return status;
    if (status != GT_HSA_STATUS_SUCCESS)
        report_failure(address, 0, status, begin_ns);
    else
        for (uint32_t i = 0; i < count; i++)
            report(agents[i], GT_HSA_ACCESS_PERMISSION_RW, address, 0, status, begin_ns);
    return status;
}

static gt_hsa_status on_amd_vmem_set_access(void *address, size_t bytes,
                                            const struct gt_hsa_access *list, size_t count)
{
    uint64_t begin_ns = gt_now_ns();
    gt_hsa_status status = gt_hsa.amd_vmem_set_access(address, bytes, list, count);
    if (!gt_active())
        return status;
    if (status != GT_HSA_STATUS_SUCCESS)
        report_failure(address, bytes, status, begin_ns);
    else
        for (size_t i = 0; i < count; i++)
            report(list[i].agent_handle, list[i].permissions, address, bytes, status, begin_ns);
    return status;
}

/* Where the driver can migrate pages, HIP's managed memory is an ordinary mapping that it opens to
 * the GPUs with this call. It ends by munmap, so a count of it could only grow. */
static gt_hsa_status on_amd_svm_attributes_set(void *address, size_t bytes, void *attributes,
                                               size_t count)
{
    static bool noted;
    gt_hsa_status status = gt_hsa.amd_svm_attributes_set(address, bytes, attributes, count);
    if (status == GT_HSA_STATUS_SUCCESS && gt_active() && !gt_exchange(&noted, true))
        gt_note(GT_NOTE_MEMORY, "managed memory is in use and is not counted, since ROCm does "
                                "not tell when it is moved or freed");
    return status;
}

void gt_hsa_attach_access(void)
{
    GT_HSA_REPLACE(memory_assign_agent);
    GT_HSA_REPLACE(amd_agents_allow_access);
    GT_HSA_REPLACE(amd_vmem_set_access);
    GT_HSA_REPLACE(amd_svm_attributes_set);
}
