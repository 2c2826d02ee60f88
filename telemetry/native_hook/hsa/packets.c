/* The interceptor, which sees a queue's packets on their way to the GPU. It runs inside the
 * application's ring of the doorbell, or on the runtime's own thread after the queue was full. */
#include <string.h>

#include "escort.h"

static uint8_t type_of(const struct gt_hsa_packet *packet)
{
    return packet->header & 0xff;
}

/* 0 also for packets of a layout that we do not know. */
static uint64_t signal_of(const struct gt_hsa_packet *packet)
{
    switch (type_of(packet)) {
    case GT_HSA_PACKET_TYPE_KERNEL_DISPATCH:
    case GT_HSA_PACKET_TYPE_BARRIER_AND:
    case GT_HSA_PACKET_TYPE_BARRIER_OR:
        return packet->completion_signal;
    case GT_HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        return (packet->setup & 0xff) == GT_HSA_AMD_PACKET_TYPE_BARRIER_VALUE
                   ? packet->completion_signal
                   : 0;
    default:
        return 0;
    }
}

static uint64_t groups(uint32_t grid_size, uint16_t group_size)
{
    return group_size ? grid_size / group_size + (grid_size % group_size != 0) : 0;
}

static struct gt_op *op_of(struct gt_traced_queue *queue, const struct gt_hsa_packet *dispatch,
                           uint64_t *bytes)
{
    struct gt_op *op = gt_hsa_kernel_op(dispatch, queue->device, bytes);
    if (gt_likely(op))
        return op;
    if (!queue->nameless)
        queue->nameless = gt_named_op(GT_OP_KERNEL, queue->device, 0, 0, NULL, 0);
    return queue->nameless;
}

/* Counts a launch. If it is to be timed, starts its timer and returns the proxy; otherwise 0. */
static uint64_t launch(struct gt_traced_queue *queue, const struct gt_hsa_packet *dispatch,
                       bool can_rewrite, struct gt_hsa_escort *escort)
{
    uint64_t bytes = 0;
    struct gt_op *op = op_of(queue, dispatch, &bytes);
    uint64_t own = dispatch->completion_signal;
    bool ordered = gt_hsa_is_ordered(dispatch);
    /* A relay would keep a kernel that asked to overlap others from doing so. */
    bool may_time = (op->kind == GT_OP_KERNEL && (!own || ordered)) ||
                    gt_load(&gt_current_level) == GT_LEVEL_FULL;
    uint32_t weight = may_time ? gt_sample(op) : 0;
    uint64_t position = gt_count(op, queue->progress, bytes);
    if (gt_unlikely(gt_load(&gt_hsa_escorting)) && can_rewrite)
        *escort = gt_hsa_escort(queue, dispatch, op);
    if (gt_likely(!weight))
        return 0;

    struct gt_app_signal *signal = own ? gt_hsa_signal_follow(own) : NULL;
    struct gt_timer *timer = can_rewrite && (signal || !own) ? gt_hsa_timer_next(queue) : NULL;
    if (!timer) {
        gt_abandon(op, GT_LOSS_NO_TIMER);
        return 0;
    }
    *timer = (struct gt_timer){
        .proxy = timer->proxy,
        .relayed = own,
        .op = op,
        .position = position,
        .dispatch_ns = gt_now_ns(),
        .workgroups = op->kind != GT_OP_KERNEL
                          ? bytes
                          : groups(dispatch->grid_size_x, dispatch->workgroup_size_x) *
                                groups(dispatch->grid_size_y, dispatch->workgroup_size_y) *
                                groups(dispatch->grid_size_z, dispatch->workgroup_size_z),
        .group_size = (uint32_t)dispatch->workgroup_size_x * dispatch->workgroup_size_y *
                      dispatch->workgroup_size_z,
        .weight = weight,
        .ordered = ordered,
    };
    if (signal)
        gt_hsa_signal_relayed(signal, timer->dispatch_ns);
    gt_hsa_timer_start(queue);
    return timer->proxy;
}

/* An intercepted queue's read index tells only what was intercepted, so it is the application's
 * own waits that show when untimed launches have ended. A signal above 1 is shared, and tells
 * nothing of this packet. */
static void note_milestone(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet,
                           uint64_t signal)
{
    uint64_t position = gt_queue_position(queue->progress);
    if (!gt_hsa_is_ordered(packet) || position <= gt_load(&queue->progress->finished) ||
        gt_load(&gt_hsa_signal_at(signal)->value) != 1 || !gt_hsa_signal_follow(signal))
        return;
    gt_store(&queue->milestone_signal, 0);
    gt_store_release(&queue->milestone_position, position);
    gt_store_release(&queue->milestone_signal, signal);
    gt_hsa_poller_wake();
}

static struct gt_hsa_packet relay_for(const struct gt_hsa_packet *dispatch)
{
    const uint16_t release_scope = 3 << GT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    return (struct gt_hsa_packet){
        .header = GT_HSA_PACKET_TYPE_BARRIER_AND | 1 << GT_HSA_PACKET_HEADER_BARRIER |
                  (dispatch->header & release_scope),
        .completion_signal = dispatch->completion_signal,
    };
}

bool gt_hsa_make_room(struct gt_traced_queue *queue, uint32_t count)
{
    return (queue->room_taken += count) <= 1024;
}

void gt_hsa_intercept(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                      void *traced_queue, gt_hsa_writer writer)
{
    (void)index;
    struct gt_traced_queue *queue = traced_queue;
    if (gt_unlikely(!gt_active() || gt_load(&queue->retired))) {
        writer(packets, count);
        return;
    }

    bool counting = gt_counting();
    queue->room_taken = 0;
    struct gt_hsa_packet *out = queue->rewritten;
    uint64_t copied = 0; /* Nothing is copied unless a packet changes. */
    for (uint64_t i = 0; i < count; i++) {
        const struct gt_hsa_packet *packet = &packets[i];
        uint64_t signal = signal_of(packet), proxy = 0;
        struct gt_hsa_escort escort = {0};
        if (counting && type_of(packet) == GT_HSA_PACKET_TYPE_KERNEL_DISPATCH)
            proxy = launch(queue, packet, count <= queue->batch_limit, &escort);
        if (proxy || escort.before_count || escort.after_count) {
            out = mempcpy(out, &packets[copied], (i - copied) * sizeof *out);
            copied = i + 1;
            for (uint32_t n = 0; n < escort.before_count; n++)
                *out++ = escort.before[n];
            *out++ = *packet;
            if (proxy)
                out[-1].completion_signal = proxy;
            if (proxy && signal)
                *out++ = relay_for(packet);
            for (uint32_t n = 0; n < escort.after_count; n++)
                *out++ = escort.after[n];
        }
        if (signal && !proxy) {
            gt_hsa_signal_passed(signal);
            note_milestone(queue, packet, signal);
        }
    }

    /* One call only: if the first overflowed the queue, a second could overtake it. */
    if (!copied) {
        writer(packets, count);
        return;
    }
    out = mempcpy(out, &packets[copied], (count - copied) * sizeof *out);
    writer(queue->rewritten, out - queue->rewritten);
}
