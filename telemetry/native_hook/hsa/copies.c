/* Copies. Asynchronous ones are counted and not timed: a signal of ours in place of the
 * application's would break its own timing of them, and hold up the copy that follows. */
#include "hook.h"

/* The device whose memory `address` is, or `otherwise` if the runtime does not know. */
static uint32_t locate(const void *address, uint32_t otherwise)
{
    struct gt_hsa_pointer_info info = {.size = sizeof info};
    if (gt_hsa.amd_pointer_info(address, &info, NULL, NULL, NULL) != GT_HSA_STATUS_SUCCESS ||
        info.type == GT_HSA_EXT_POINTER_TYPE_UNKNOWN || !info.agentOwner)
        return otherwise;
    return gt_hsa_device(info.agentOwner);
}

/* A copy between two GPUs is charged to its source. */
static struct gt_op *copy_op(uint32_t to, uint32_t from, uint64_t bytes)
{
    if (from == GT_HOST)
        return gt_copy_op(to, 0, to == GT_HOST ? GT_HOST_TO_HOST : GT_HOST_TO_DEVICE, bytes);
    if (to == GT_HOST)
        return gt_copy_op(from, 0, GT_DEVICE_TO_HOST, bytes);
    return gt_copy_op(from, 0, to == from ? GT_DEVICE_TO_DEVICE : GT_PEER_TO_PEER, bytes);
}

static void count_async(const void *destination, uint32_t to, const void *source, uint32_t from,
                        uint64_t bytes)
{
    /* Callers name a GPU for host memory in order to choose who does the copy. Looking an address
     * up takes the runtime's memory lock, so it is done only when neither end is called the host.
     */
    if (to != GT_HOST && from != GT_HOST) {
        to = locate(destination, to);
        from = locate(source, from);
    }
    gt_count(copy_op(to, from, bytes), NULL, bytes);
}

static gt_hsa_status on_amd_memory_async_copy(void *destination, uint64_t to, const void *source,
                                              uint64_t from, size_t bytes, uint32_t wait_count,
                                              const uint64_t *waits, uint64_t done)
{
    gt_hsa_status status =
        gt_hsa.amd_memory_async_copy(destination, to, source, from, bytes, wait_count, waits, done);
    if (status == GT_HSA_STATUS_SUCCESS && gt_counting())
        count_async(destination, gt_hsa_device(to), source, gt_hsa_device(from), bytes);
    return status;
}

static gt_hsa_status on_amd_memory_async_copy_on_engine(void *destination, uint64_t to,
                                                        const void *source, uint64_t from,
                                                        size_t bytes, uint32_t wait_count,
                                                        const uint64_t *waits, uint64_t done,
                                                        uint32_t engine, bool force_sdma)
{
    gt_hsa_status status = gt_hsa.amd_memory_async_copy_on_engine(
        destination, to, source, from, bytes, wait_count, waits, done, engine, force_sdma);
    if (status == GT_HSA_STATUS_SUCCESS && gt_counting())
        count_async(destination, gt_hsa_device(to), source, gt_hsa_device(from), bytes);
    return status;
}

static gt_hsa_status on_amd_memory_async_copy_rect(const struct gt_hsa_pitched_ptr *destination,
                                                   const struct gt_hsa_dim3 *destination_offset,
                                                   const struct gt_hsa_pitched_ptr *source,
                                                   const struct gt_hsa_dim3 *source_offset,
                                                   const struct gt_hsa_dim3 *range, uint64_t agent,
                                                   uint32_t direction, uint32_t wait_count,
                                                   const uint64_t *waits, uint64_t done)
{
    gt_hsa_status status =
        gt_hsa.amd_memory_async_copy_rect(destination, destination_offset, source, source_offset,
                                          range, agent, direction, wait_count, waits, done);
    if (status == GT_HSA_STATUS_SUCCESS && gt_counting()) {
        uint32_t gpu = gt_hsa_device(agent);
        bool to_gpu = direction == GT_hsaHostToDevice || direction == GT_hsaDeviceToDevice;
        bool from_gpu = direction == GT_hsaDeviceToHost || direction == GT_hsaDeviceToDevice;
        count_async(destination->base, to_gpu ? gpu : GT_HOST, source->base,
                    from_gpu ? gpu : GT_HOST, (uint64_t)range->x * range->y * range->z);
    }
    return status;
}

static gt_hsa_status on_memory_copy(void *destination, const void *source, size_t bytes)
{
    if (!gt_counting())
        return gt_hsa.memory_copy(destination, source, bytes);
    struct gt_op *op = copy_op(locate(destination, GT_HOST), locate(source, GT_HOST), bytes);
    uint32_t weight = gt_sample(op);
    uint64_t begin_ns = weight ? gt_now_ns() : 0;
    gt_hsa_status status = gt_hsa.memory_copy(destination, source, bytes);
    if (status != GT_HSA_STATUS_SUCCESS) {
        if (weight)
            gt_withdraw(op);
        return status;
    }
    gt_count(op, NULL, bytes);
    if (weight) {
        uint64_t end_ns = gt_now_ns();
        struct gt_record record = {
            .begin_ns = begin_ns,
            .end_ns = end_ns,
            .size = bytes,
            .launch = {.weight = weight, .dispatch_ns = begin_ns, .complete_ns = end_ns},
        };
        gt_complete(op, &record);
    }
    return status;
}

void gt_hsa_copies_forget_signal(uint64_t handle)
{
    (void)handle;
}

void gt_hsa_detach_copies(void)
{
}

void gt_hsa_attach_copies(struct gt_hsa_table *amd)
{
    (void)amd;
    GT_HSA_REPLACE(memory_copy);
    GT_HSA_REPLACE(amd_memory_async_copy);
    GT_HSA_REPLACE(amd_memory_async_copy_on_engine);
    GT_HSA_REPLACE(amd_memory_async_copy_rect);
}
