/* The client that decides which kernels are measured, and escorts them. */
#include "counters.h"

#include <stdlib.h>

struct gt_counted_device gt_counted_devices[GT_MAX_DEVICES];

static struct gt_counter_requests requests;

static bool prepare(struct gt_counted_device *device)
{
    device->plan = calloc(1, sizeof *device->plan);
    if (device->plan && gt_turns_init(&device->turns))
        return true;
    gt_counters_tell("there is no memory for them");
    free(device->plan);
    device->plan = NULL;
    return false;
}

static bool find_room(struct gt_traced_queue *queue, uint32_t count)
{
    struct gt_counted_queue *counted = queue->escorted->counted;
    bool found = gt_hsa_make_room(queue, count);
    counted->refusals = found ? 0 : counted->refusals + 1;
    if (found || counted->refusals >= GT_FAILURES_BEFORE_TELLING || !counted->measured)
        gt_counters_obstacle(GT_COUNTERS_NO_ROOM, &counted->lacks_room, !found);
    return found;
}

/* Takes a turn or joins one, with room for a reading's three packets. */
static bool take_turn(struct gt_counted_device *device, struct gt_traced_queue *queue,
                      uint64_t now_ns)
{
    struct gt_counter_turns *turns = &device->turns;
    struct gt_counted_queue *counted = queue->escorted->counted;
    if (turns->holder) {
        return turns->holder == counted && !turns->closed && !turns->spoiled &&
               device->started - device->collected < GT_READINGS_IN_FLIGHT &&
               !gt_hsa_escort_is_outranked(GT_HSA_ESCORT_COUNTERS) && find_room(queue, 3);
    }
    int cost = gt_turns_plan(turns, counted);
    if (cost < 0 && !counted->marks_left && gt_counter_rate_spend(&device->rate, now_ns)) {
        gt_turns_ask_for_marks(turns);
        gt_readings_count_failure(device, true);
    }
    if (cost < 0 || !gt_hsa_escort_claim(GT_HSA_ESCORT_COUNTERS, queue->device))
        return false;
    if (!find_room(queue, cost + 3)) {
        gt_hsa_escort_release(queue->device);
        return false;
    }
    gt_turns_begin(turns, counted);
    device->polled_ns = now_ns;
    device->stalled_ns = 0;
    return true;
}

static bool measure(struct gt_counted_device *device, struct gt_traced_queue *queue,
                    struct gt_op *op)
{
    uint64_t now_ns = gt_now_ns();
    if (!device->plan->count || !gt_counter_rate_allows(&device->rate, op, now_ns) ||
        !gt_readings_can_be_true(device) || !take_turn(device, queue, now_ns))
        return false;
    gt_counter_rate_read(&device->rate, op, now_ns);
    struct gt_counter_set *set = &device->plan->sets[device->started++ % GT_READINGS_IN_FLIGHT];
    struct gt_counted_queue *counted = queue->escorted->counted;
    set->op = op;
    counted->measured = counted->offered;
    gt_add(gt_signal_value(device->turns.unfinished), 1);
    counted->before[counted->before_count++] = gt_aql_packet(&set->packets.start_packet, 0);
    counted->after[counted->after_count++] = gt_aql_packet(&set->packets.read_packet, 0);
    counted->after[counted->after_count++] =
        gt_aql_packet(&set->packets.stop_packet, device->turns.unfinished);
    gt_hsa_poller_wake();
    return true;
}

static struct gt_hsa_escort escort(struct gt_counted_device *device, struct gt_traced_queue *queue,
                                   const struct gt_hsa_packet *dispatch, struct gt_op *op)
{
    if (!queue->escorted->counted)
        queue->escorted->counted = gt_turns_add_queue(&device->turns, queue->progress);
    struct gt_counted_queue *counted = queue->escorted->counted;
    if (!counted) {
        /* Nothing could keep this queue's kernels out of a reading. */
        gt_counters_tell("there is no memory for them");
        gt_turns_give_up(&device->turns);
        device->ready = false;
        return (struct gt_hsa_escort){0};
    }
    counted->before_count = gt_hsa_escort_enable(queue, counted->before);
    counted->after_count = 0;
    gt_turns_yield(&device->turns, queue);

    /* One that asked to overlap its neighbours may depend on doing so. */
    bool ordered = gt_hsa_is_ordered(dispatch), is_kernel = op->kind == GT_OP_KERNEL;
    if (ordered && !(is_kernel && measure(device, queue, op)))
        gt_turns_mark(&device->turns, queue);
    gt_counters_obstacle(GT_COUNTERS_UNORDERED, &device->all_unordered,
                         is_kernel && !ordered && !device->started);
    return (struct gt_hsa_escort){counted->before, counted->after, counted->before_count,
                                  counted->after_count};
}

static struct gt_hsa_escort offer(struct gt_traced_queue *queue,
                                  const struct gt_hsa_packet *dispatch, struct gt_op *op)
{
    struct gt_counted_device *device = &gt_counted_devices[queue->device];
    struct gt_hsa_escort result = {0};
    pthread_mutex_lock(&device->lock);
    if (!device->tried) {
        gt_store(&device->tried, true);
        device->ready = prepare(device);
    }
    /* Until there is a plan, queues are only followed. */
    if (device->ready && !device->plan->count && gt_aql_thread_is_free())
        device->ready = gt_counter_plan_make(device->plan, queue->agent, &requests);
    if (device->ready)
        result = escort(device, queue, dispatch, op);
    pthread_mutex_unlock(&device->lock);
    return result;
}

static void attach(void)
{
    static bool parsed;
    if (!parsed)
        gt_counters_parse(getenv("GPUTAP_COUNTERS") ?: "", &requests);
    parsed = true;
    gt_readings_watch_level();
    const char *reason = requests.count ? gt_counter_sets_open() : NULL;
    if (reason)
        gt_counters_tell("%s", reason);
    gt_hsa_escort_switch(GT_HSA_ESCORT_COUNTERS, requests.count && !reason);
}

const struct gt_hsa_escort_client gt_hsa_counters = {
    .attach = attach,
    .offer = offer,
    .poll = gt_readings_poll,
    .forget_queue = gt_readings_forget_queue,
    .leave = gt_readings_leave,
    .detach = gt_readings_detach,
};
