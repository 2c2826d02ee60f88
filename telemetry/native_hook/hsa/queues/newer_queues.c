/* The ways to make a queue that came after ROCm 7.2. */
#include "queue.h"

static gt_hsa_status (*next_amd_queue_create)(uint64_t, struct gt_hsa_queue_descriptor *, uint32_t);
static gt_hsa_status (*next_counted_queue_acquire)(uint64_t, uint32_t, uint32_t, void *, void *,
                                                   uint64_t, struct gt_hsa_queue **);

static void trace_described(uint64_t agent, const struct gt_hsa_queue_descriptor *descriptor)
{
    if (descriptor->version != GT_HSA_AMD_QUEUE_CREATE_DESC_VERSION)
        gt_degrade(GT_STATE_NO_KERNELS, "kernels are not traced on queues whose descriptors are "
                                        "of a version that gputap does not know");
    else if (descriptor->queue && descriptor->engine_type == GT_HSA_AMD_QUEUE_ENGINE_COMPUTE)
        gt_hsa_trace_queue(descriptor->queue, agent, descriptor->compute_type,
                           descriptor->flags
                               ? "kernels are not traced on queues that lie in the GPU's memory; "
                                 "for HIP, set DEBUG_CLR_AQL_DEV_QUEUE=0"
                               : NULL);
}

/* The runtime makes each queue just as it was asked to, with its priority and its compute units. */
static gt_hsa_status
on_amd_queue_create(uint64_t agent, struct gt_hsa_queue_descriptor *descriptors, uint32_t count)
{
    /* It may fail on some and make others, or leave some alone. A descriptor of another version
     * may be of another size, so we cannot look past one. */
    uint32_t readable = 0;
    for (; gt_active() && descriptors && readable < count; readable++) {
        if (descriptors[readable].version != GT_HSA_AMD_QUEUE_CREATE_DESC_VERSION) {
            readable++;
            break;
        }
        descriptors[readable].queue = NULL;
    }
    gt_hsa_status status = next_amd_queue_create(agent, descriptors, count);
    for (uint32_t i = 0; i < readable; i++)
        trace_described(agent, &descriptors[i]);
    return status;
}

static gt_hsa_status on_counted_queue_acquire(uint64_t agent, uint32_t type, uint32_t priority,
                                              void *on_error, void *data, uint64_t flags,
                                              struct gt_hsa_queue **handle)
{
    gt_hsa_status status =
        next_counted_queue_acquire(agent, type, priority, on_error, data, flags, handle);
    if (status == GT_HSA_STATUS_SUCCESS && gt_active())
        gt_degrade(GT_STATE_NO_KERNELS, "kernels are not traced on the runtime's counted queues");
    return status;
}

void gt_hsa_attach_newer_queues(struct gt_hsa_table *amd)
{
    next_amd_queue_create = gt_hsa_replace_newer(amd, GT_HSA_QUEUE_CREATE_STEP,
                                                 GT_HSA_QUEUE_CREATE_INDEX, on_amd_queue_create);
    next_counted_queue_acquire = gt_hsa_replace_newer(
        amd, GT_HSA_COUNTED_QUEUE_STEP, GT_HSA_COUNTED_QUEUE_INDEX, on_counted_queue_acquire);
}
