/* Creating and destroying queues, and putting each on its route. */
#include <stdlib.h>

#include "hsa/escorts/escort.h"

static enum gt_route usual_route;
static bool doorbells_attached;
/* After 7.2, HIP and the GPU keep things by a packet's slot, so no packet may be moved. */
static bool is_after_7_2;
static struct gt_map queues; /* By handle. */

static const char FAILED[] = "a queue could not be followed, so its kernels are not traced";
/* There is one cooperative queue, which its users share. A wrapper would take it for its own. */
static const char COOPERATIVE[] = "cooperative launches are not traced";

static bool may_insert_into(const struct gt_hsa_queue *handle, uint32_t type)
{
    /* Another tool's intercept queue has a doorbell of another kind. */
    return !is_after_7_2 && type == GT_HSA_QUEUE_TYPE_MULTI &&
           gt_hsa_signal_at(handle->doorbell_signal)->kind == GT_AMD_SIGNAL_KIND_DOORBELL;
}

/* Returns why not, if the queue's packets are to go unseen. */
static const char *take_route(struct gt_traced_queue *queue, uint32_t type)
{
    struct gt_hsa_queue *handle = queue->handle;
    if (!gt_hsa_timers_init(&queue->timers, handle->size) ||
        !gt_hsa_flight_init(&queue->flight, handle->size) ||
        gt_hsa.amd_profiling_set_profiler_enabled(handle, true) != GT_HSA_STATUS_SUCCESS)
        return FAILED;
    queue->stamped = true;

    /* A plain queue refuses this, and comes to no harm. */
    if (usual_route == GT_ROUTE_INTERCEPT &&
        gt_hsa.amd_queue_intercept_register(handle, gt_hsa_intercept, queue) ==
            GT_HSA_STATUS_SUCCESS) {
        queue->route = GT_ROUTE_INTERCEPT;
        return NULL;
    }
    const char *reason = doorbells_attached ? gt_hsa_reason_against_doorbells() : FAILED;
    if (reason || !gt_hsa_doorbell_hold(queue, may_insert_into(handle, type)))
        return reason ?: FAILED;
    if (usual_route == GT_ROUTE_INTERCEPT)
        gt_note(GT_NOTE_KERNELS, "kernels are traced at the doorbell on queues that another tool "
                                 "made, or that have descriptors");
    queue->route = GT_ROUTE_DOORBELL;
    queue->read_back = is_after_7_2;
    return NULL;
}

void gt_hsa_trace_queue(struct gt_hsa_queue *handle, uint64_t agent, uint32_t type,
                        const char *unseen_reason)
{
    GT_KEEP_ERRNO;
    bool is_cooperative = type == GT_HSA_QUEUE_TYPE_COOPERATIVE;
    /* Another tool may have come back to us to make the queue that we asked it for. */
    if (!gt_active() || gt_hsa_device(agent) == GT_HOST || gt_map_get(&queues, (uintptr_t)handle))
        return;
    struct gt_traced_queue *queue = NULL;
    if (posix_memalign((void **)&queue, __alignof__(*queue), sizeof *queue) != 0 ||
        (!is_cooperative && !gt_map_put(&queues, (uintptr_t)handle, queue))) {
        free(queue);
        gt_degrade(GT_STATE_NO_KERNELS, FAILED);
        return;
    }
    *queue = (struct gt_traced_queue){
        .handle = handle,
        .agent = agent,
        .device = gt_hsa_device(agent),
        .progress = gt_queue_open(gt_hsa_device(agent)),
        .first_write_index = gt_hsa.queue_load_write_index_relaxed(handle),
    };
    if (usual_route != GT_ROUTE_NONE)
        queue->unseen_reason =
            is_cooperative ? COOPERATIVE : unseen_reason ?: take_route(queue, type);
    gt_hsa_poller_add(queue);
}

static gt_hsa_status on_queue_create(uint64_t agent, uint32_t size, uint32_t type, void *on_error,
                                     void *data, uint32_t private_bytes, uint32_t group_bytes,
                                     struct gt_hsa_queue **handle)
{
    on_error = gt_hsa_overhear(on_error);
    /* A tool that was loaded before us must not be passed by, whatever kind of queue it makes. */
    bool intercepted =
        gt_active() && usual_route == GT_ROUTE_INTERCEPT && gt_hsa_device(agent) != GT_HOST &&
        type != GT_HSA_QUEUE_TYPE_COOPERATIVE && !gt_hsa_other_tool.creates_queues &&
        gt_hsa.amd_queue_intercept_create(agent, size, type, on_error, data, private_bytes,
                                          group_bytes, handle) == GT_HSA_STATUS_SUCCESS;
    gt_hsa_status status = intercepted ? GT_HSA_STATUS_SUCCESS
                                       : gt_hsa.queue_create(agent, size, type, on_error, data,
                                                             private_bytes, group_bytes, handle);
    if (status == GT_HSA_STATUS_SUCCESS)
        gt_hsa_trace_queue(*handle, agent, type, NULL);
    return status;
}

/* How a tool that was loaded after us makes the application's queues. */
static gt_hsa_status on_amd_queue_intercept_create(uint64_t agent, uint32_t size, uint32_t type,
                                                   void *on_error, void *data,
                                                   uint32_t private_bytes, uint32_t group_bytes,
                                                   struct gt_hsa_queue **handle)
{
    gt_hsa_status status = gt_hsa.amd_queue_intercept_create(
        agent, size, type, gt_hsa_overhear(on_error), data, private_bytes, group_bytes, handle);
    if (status == GT_HSA_STATUS_SUCCESS)
        gt_hsa_trace_queue(*handle, agent, type, NULL);
    return status;
}

static gt_hsa_status on_amd_profiling_set_profiler_enabled(struct gt_hsa_queue *handle, int enable)
{
    gt_hsa_status status = gt_hsa.amd_profiling_set_profiler_enabled(handle, enable);
    struct gt_traced_queue *queue = status == GT_HSA_STATUS_SUCCESS && gt_active()
                                        ? gt_map_get(&queues, (uintptr_t)handle)
                                        : NULL;
    if (queue)
        gt_store(&queue->stamped, enable != 0);
    return status;
}

uint32_t gt_hsa_device_of_queue(const struct gt_hsa_queue *handle)
{
    const struct gt_traced_queue *queue = gt_map_get(&queues, (uintptr_t)handle);
    return queue ? queue->device : GT_HOST;
}

/* Stops following a queue. With NULL, any. */
static struct gt_traced_queue *leave(const struct gt_hsa_queue *handle)
{
    struct gt_traced_queue *queue = gt_hsa_poller_remove(handle);
    if (queue) {
        gt_map_remove(&queues, (uintptr_t)queue->handle);
        gt_hsa_doorbell_release(queue);
    }
    return queue;
}

static void report_end(struct gt_traced_queue *queue)
{
    if (queue->route != GT_ROUTE_NONE)
        gt_hsa_timers_settle(queue);
    gt_queue_close(queue->progress, queue->device);
}

static bool has_work(const struct gt_traced_queue *queue)
{
    return gt_hsa.queue_load_read_index_scacquire(queue->handle) !=
               gt_hsa.queue_load_write_index_relaxed(queue->handle) ||
           queue->timers.collected != queue->timers.newest;
}

static gt_hsa_status on_queue_destroy(struct gt_hsa_queue *handle)
{
    /* Left first, since the next queue may have the same address. Freed last, since until then the
     * GPU may write to its proxies. */
    struct gt_traced_queue *queue = gt_active() && handle ? leave(handle) : NULL;
    /* AMD's own tools do not really destroy a queue, so what it holds may still run. */
    bool may_live_on = queue && gt_hsa_other_tool.destroys_queues && has_work(queue);
    gt_hsa_status status = gt_hsa.queue_destroy(handle);
    if (!queue)
        return status;

    GT_KEEP_ERRNO;
    gt_store(&queue->retired, may_live_on || status != GT_HSA_STATUS_SUCCESS);
    report_end(queue);
    if (status != GT_HSA_STATUS_SUCCESS) {
        gt_degrade(GT_STATE_NO_KERNELS, FAILED);
    } else if (!may_live_on) {
        gt_hsa_escorts_forget_queue(queue);
        gt_hsa_timers_destroy(&queue->timers);
        free(queue->flight.op_numbers);
        free(queue->rewritten);
        free(queue);
    }
    return status;
}

void gt_hsa_attach_queues(struct gt_hsa_table *amd)
{
    usual_route = gt_hsa_choose_route(amd);
    is_after_7_2 = amd->version.step_id > GT_HSA_STEP_OF_7_2;
    if (usual_route != GT_ROUTE_NONE) {
        gt_hsa_attach_kernels();
        gt_hsa_attach_relays();
    }
    /* Only where there may be plain queues, since it adds to every store to a signal. */
    doorbells_attached =
        usual_route == GT_ROUTE_DOORBELL ||
        (usual_route == GT_ROUTE_INTERCEPT && (is_after_7_2 || gt_hsa_other_tool.creates_queues));
    if (doorbells_attached)
        gt_hsa_attach_doorbells();
    if (usual_route != GT_ROUTE_NONE)
        gt_hsa_attach_senders();

    GT_HSA_REPLACE(queue_create);
    GT_HSA_REPLACE(queue_destroy);
    GT_HSA_REPLACE(amd_queue_intercept_create);
    GT_HSA_REPLACE(amd_profiling_set_profiler_enabled);
    gt_hsa_attach_newer_queues(amd);
    gt_hsa_attach_faults();
}

/* Queues that the application never destroyed. Their interceptors may still be called, so they are
 * not freed, and their proxies go with the runtime's memory. */
void gt_hsa_detach_queues(void)
{
    for (struct gt_traced_queue *queue; (queue = leave(NULL));) {
        gt_store(&queue->retired, true);
        report_end(queue);
        gt_hsa_escorts_forget_queue(queue);
    }
}
