/* Creating and destroying queues, and deciding whether to intercept them. */
#include <stdlib.h>
#include <string.h>

#include "queue.h"

enum {
    LAST_SOUND_EXTENSION_MINOR = 14, /* ROCm 7.1. */
};

static bool intercepting;
static gt_hsa_status (*next_amd_queue_create)(uint64_t agent, void *descriptors, uint32_t count);

/* In ROCm 7.2, a batch of packets that wraps around an intercepted queue overruns a buffer in the
 * runtime. Which release mended that is not known, but it came before the table's step 0x10. */
static bool interception_is_sound(const struct gt_hsa_table *amd)
{
    uint16_t minor = 0; /* ROCm 6.0 cannot say. */
    gt_hsa.system_get_info(GT_HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, &minor);
    return minor <= LAST_SOUND_EXTENSION_MINOR || amd->version.step_id >= GT_HSA_QUEUE_CREATE_STEP;
}

/* NULL if queues are to be intercepted. */
static const char *reason_not_to_intercept(const struct gt_hsa_table *amd)
{
    const char *setting = getenv("GPUTAP_HSA_INTERCEPT");
    if (setting && strcmp(setting, "0") == 0)
        return "kernels are not traced, since GPUTAP_HSA_INTERCEPT is 0";
    if ((setting && strcmp(setting, "1") == 0) || interception_is_sound(amd))
        return NULL;
    return "kernels are not traced, since ROCm 7.2 can corrupt memory when its queues are "
           "intercepted; if yours has the fix, set GPUTAP_HSA_INTERCEPT=1";
}

static void free_buffers(struct gt_traced_queue *queue)
{
    gt_hsa_timers_destroy(&queue->timers);
    free(queue->rewritten);
    queue->timers = (struct gt_timers){0};
    queue->rewritten = NULL;
}

/* If this fails the queue still works, since with no interceptor its packets pass through. */
static bool intercept(struct gt_traced_queue *queue)
{
    queue->batch_limit = queue->handle->size;
    queue->rewritten = malloc((2 * queue->batch_limit + 1024) * sizeof *queue->rewritten);
    if (queue->rewritten && gt_hsa_timers_init(&queue->timers, queue->handle->size) &&
        gt_hsa.amd_profiling_set_profiler_enabled(queue->handle, true) == GT_HSA_STATUS_SUCCESS &&
        gt_hsa.amd_queue_intercept_register(queue->handle, gt_hsa_intercept, queue) ==
            GT_HSA_STATUS_SUCCESS)
        return true;
    free_buffers(queue);
    return false;
}

static void trace(struct gt_hsa_queue *handle, uint64_t agent, bool interceptable, bool cooperative)
{
    static const char failed[] = "a queue could not be intercepted, so its kernels are not traced";
    struct gt_traced_queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        gt_degrade(GT_STATE_NO_KERNELS, failed);
        return;
    }
    queue->handle = handle;
    queue->agent = agent;
    queue->device = gt_hsa_device(agent);
    queue->progress = gt_queue_open(queue->device);
    if (intercepting && !(interceptable && intercept(queue))) {
        queue->unseen_reason = cooperative ? "cooperative launches are not traced" : failed;
        queue->first_write_index = gt_hsa_write_index(handle);
    }
    gt_hsa_poller_add(queue);
}

static gt_hsa_status on_queue_create(uint64_t agent, uint32_t size, uint32_t type, void *on_error,
                                     void *data, uint32_t private_bytes, uint32_t group_bytes,
                                     struct gt_hsa_queue **handle)
{
    bool traced = gt_active() && gt_hsa_device(agent) != GT_HOST;
    /* There is one cooperative queue, which its users share. A wrapper would take it for its own.
     */
    bool cooperative = type == GT_HSA_QUEUE_TYPE_COOPERATIVE;
    bool interceptable =
        traced && intercepting && !cooperative &&
        gt_hsa.amd_queue_intercept_create(agent, size, type, on_error, data, private_bytes,
                                          group_bytes, handle) == GT_HSA_STATUS_SUCCESS;
    gt_hsa_status status = interceptable ? GT_HSA_STATUS_SUCCESS
                                         : gt_hsa.queue_create(agent, size, type, on_error, data,
                                                               private_bytes, group_bytes, handle);
    if (traced && status == GT_HSA_STATUS_SUCCESS)
        trace(*handle, agent, interceptable, cooperative);
    return status;
}

static gt_hsa_status on_queue_destroy(struct gt_hsa_queue *handle)
{
    /* Removed first, since the next queue may have the same address. Freed last, since until then
     * the GPU may write to its proxies. */
    struct gt_traced_queue *queue = gt_active() ? gt_hsa_poller_remove(handle) : NULL;
    gt_hsa_status status = gt_hsa.queue_destroy(handle);
    if (queue && status != GT_HSA_STATUS_SUCCESS) {
        gt_hsa_poller_add(queue);
    } else if (queue) {
        gt_hsa_queue_finish(queue);
        free_buffers(queue);
        free(queue);
    }
    return status;
}

static gt_hsa_status on_amd_queue_create(uint64_t agent, void *descriptors, uint32_t count)
{
    /* Whatever its status, since it may make some of the queues and fail on others. */
    if (gt_active())
        gt_degrade(GT_STATE_NO_KERNELS,
                   "kernels are not traced on queues that hsa_amd_queue_create makes");
    return next_amd_queue_create(agent, descriptors, count);
}

void gt_hsa_attach_queues(struct gt_hsa_table *amd)
{
    const char *reason = reason_not_to_intercept(amd);
    if (!reason && !gt_hsa_poller_start())
        reason = "kernels are not traced, since a thread could not be started";
    intercepting = !reason;
    if (intercepting) {
        gt_hsa_attach_kernels();
    } else {
        gt_degrade(GT_STATE_NO_KERNELS, reason);
    }

    GT_HSA_REPLACE(queue_create);
    GT_HSA_REPLACE(queue_destroy);
    if (amd->version.step_id >= GT_HSA_QUEUE_CREATE_STEP &&
        gt_hsa_has_entry(amd, GT_HSA_QUEUE_CREATE_INDEX)) {
        next_amd_queue_create = amd->entries[GT_HSA_QUEUE_CREATE_INDEX];
        amd->entries[GT_HSA_QUEUE_CREATE_INDEX] = on_amd_queue_create;
    }
}
