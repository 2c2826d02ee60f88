/* Sees a queue's packets on their way to the GPU. It runs inside the application's ring of the
 * doorbell, or on another thread for packets that had to wait. */
#include <stdlib.h>

#include "hsa/escorts/escort.h"

/* Has a function's own calls inlined. It reaches one level down, so each level needs it. */
#define FLAT __attribute__((flatten))

/* What is to go to the GPU in a dispatch's place. */
struct change {
    uint64_t proxy; /* Its new signal, or 0. */
    struct gt_hsa_escort escort;
};

/* What comes before `next` is in the queue's `rewritten`, and makes `count` packets there. */
struct rewrite {
    const struct gt_hsa_packet *next;
    uint64_t count;
};

static bool grow(struct gt_traced_queue *queue, uint64_t capacity)
{
    GT_KEEP_ERRNO;
    struct gt_hsa_packet *larger = realloc(queue->rewritten, capacity * sizeof *larger);
    if (larger) {
        queue->rewritten = larger;
        queue->rewritten_capacity = capacity;
    }
    return larger;
}

bool gt_hsa_make_room(struct gt_traced_queue *queue, uint32_t count)
{
    uint64_t needed = queue->room_needed + count;
    if (gt_unlikely(needed > queue->rewritten_capacity) && !grow(queue, 2 * needed))
        return false;
    /* The runtime crashes if it is handed about a ring's worth of packets at once. */
    if (count && queue->route == GT_ROUTE_INTERCEPT && needed > queue->handle->size / 2)
        return false;
    if (count && queue->route == GT_ROUTE_DOORBELL && !gt_hsa_doorbell_make_room(queue, count))
        return false;
    queue->room_needed = needed;
    return true;
}

enum timing {
    UNTIMED,
    BY_PROXY,
    BY_BORROWING,
    BY_RELAY,
};

static enum timing way_to_time(const struct gt_traced_queue *queue,
                               const struct gt_hsa_packet *dispatch,
                               const struct gt_app_signal *signal)
{
    /* Newer HIP would take our proxy, behind such a fence, for a signal that it can wait on. It
     * looks at its own last packet, which another thread's may follow in this batch. */
    if (!dispatch->completion_signal)
        return gt_unlikely(queue->read_back) &&
                       gt_hsa_release_scope(dispatch) == GT_HSA_FENCE_SCOPE_SYSTEM
                   ? UNTIMED
                   : BY_PROXY;
    if (!signal || !gt_load(&queue->stamped))
        return UNTIMED;
    if (!gt_load(&signal->shared))
        return BY_BORROWING;
    /* A relay keeps the next kernel from overlapping this one, which may be waiting for it. */
    return gt_load(&gt_current_level) == GT_LEVEL_FULL ? BY_RELAY : UNTIMED;
}

/* NULL if there is no timer or no room for it. */
static struct gt_timer *timer_for(struct gt_traced_queue *queue, enum timing way)
{
    if (way == UNTIMED || (way != BY_BORROWING && !gt_hsa_make_room(queue, way == BY_RELAY)))
        return NULL;
    return gt_hsa_timer_next(queue);
}

static void append(struct gt_traced_queue *queue, struct rewrite *rewrite,
                   const struct gt_hsa_packet *packets, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        queue->rewritten[rewrite->count++] = packets[i];
}

static void apply(struct gt_traced_queue *queue, struct rewrite *rewrite,
                  const struct gt_hsa_packet *dispatch, const struct change *change)
{
    append(queue, rewrite, rewrite->next, dispatch - rewrite->next);
    append(queue, rewrite, change->escort.before, change->escort.before_count);
    append(queue, rewrite, dispatch, 1);
    if (change->proxy) {
        queue->rewritten[rewrite->count - 1].completion_signal = change->proxy;
        if (dispatch->completion_signal)
            queue->rewritten[rewrite->count++] = gt_hsa_relay_for(dispatch);
    }
    append(queue, rewrite, change->escort.after, change->escort.after_count);
    rewrite->next = dispatch + 1;
}

GT_RARE static void escort(struct gt_traced_queue *queue, const struct gt_hsa_packet *dispatch,
                           struct gt_op *op, struct change *change)
{
    change->escort = gt_hsa_escort(queue, dispatch, op);
}

/* Times or escorts a launch that has been counted. Returns its timer, or NULL. It is not
 * GT_RARE, which would make it small and slow: at GT_LEVEL_FULL every launch comes here. */
FLAT __attribute__((noinline)) static struct gt_timer *
attend(struct gt_traced_queue *queue, struct rewrite *rewrite, const struct gt_hsa_packet *dispatch,
       struct gt_op *op, struct gt_app_signal *signal, uint64_t bytes, struct gt_choice choice)
{
    struct change change = {0};
    if (gt_load(&gt_hsa_escorting))
        escort(queue, dispatch, op, &change);
    enum timing way = way_to_time(queue, dispatch, signal);
    struct gt_timer *timer = choice.weight ? timer_for(queue, way) : NULL;
    if (timer) {
        timer->signal = signal;
        timer->op = op;
        timer->position = gt_queue_position(queue->progress);
        timer->dispatch_ns = gt_now_ns();
        timer->bytes = bytes;
        timer->choice = choice;
        timer->borrows = way == BY_BORROWING;
        timer->dispatch = *dispatch;
        change.proxy = way == BY_BORROWING ? 0 : timer->proxy;
        gt_hsa_timer_start(queue, timer);
    } else if (choice.weight && way == UNTIMED && gt_load(&gt_current_level) != GT_LEVEL_FULL) {
        gt_withdraw(op);
    } else if (choice.weight) {
        gt_abandon(op, GT_LOSS_NO_TIMER);
    }
    if (change.proxy || change.escort.before_count || change.escort.after_count)
        apply(queue, rewrite, dispatch, &change);
    return timer;
}

GT_RARE static struct gt_choice choose_under_sender(const struct gt_traced_queue *queue,
                                                    struct gt_op *op, uint64_t index)
{
    return gt_choose_under(op, gt_hsa_parent_of_packet(queue, index));
}

FLAT static struct gt_timer *launch(struct gt_traced_queue *queue, struct rewrite *rewrite,
                                    const struct gt_hsa_packet *dispatch,
                                    struct gt_app_signal *signal, uint64_t index)
{
    uint64_t bytes = 0;
    struct gt_op *op = gt_hsa_kernel_op(&queue->kernels, dispatch, queue->device, &bytes);
    bool may_time =
        gt_likely(op->kind == GT_OP_KERNEL) || gt_load(&gt_current_level) == GT_LEVEL_FULL;
    struct gt_choice choice = {0};
    if (may_time && gt_linking())
        choice = choose_under_sender(queue, op, index);
    else if (may_time)
        choice.weight = gt_sample(op);
    uint64_t position = gt_count_in_turn(op, queue->progress, bytes);
    gt_store(&queue->flight.op_numbers[position & queue->flight.mask], gt_op_number(op));
    if (gt_likely(!choice.weight && !gt_load(&gt_hsa_escorting)))
        return NULL;
    return attend(queue, rewrite, dispatch, op, signal, bytes, choice);
}

static enum gt_signal_use use_by(const struct gt_traced_queue *queue,
                                 const struct gt_hsa_packet *packet)
{
    if (gt_unlikely(!gt_load(&queue->stamped)))
        return GT_USE_UNSTAMPED;
    if (gt_hsa_is_dispatch(packet))
        return GT_USE_DISPATCH;
    return gt_hsa_is_barrier(packet) ? GT_USE_BARRIER : GT_USE_UNSTAMPED;
}

FLAT static void follow(struct gt_traced_queue *queue, struct rewrite *rewrite,
                        const struct gt_hsa_packet *packet, uint64_t index)
{
    bool is_dispatch = gt_hsa_is_dispatch(packet);
    if (!is_dispatch)
        gt_hsa_milestone_add_gates(queue, packet);

    /* At every level, since the signal may be on loan to a timer from before. A packet of a kind
     * that we do not know may have anything here, but hardly a known signal by chance. */
    struct gt_app_signal *signal = NULL;
    if (packet->completion_signal)
        signal = gt_hsa_signal_after(&queue->last_signal, packet->completion_signal);
    if (signal)
        gt_hsa_signal_given(signal, queue->device, use_by(queue, packet));

    const struct gt_timer *timer =
        is_dispatch && gt_counting() ? launch(queue, rewrite, packet, signal, index) : NULL;
    if (!signal)
        return;
    if (!timer || timer->borrows)
        gt_store(&signal->relayed_since_ns, 0);
    else if (!gt_load(&signal->relayed_since_ns))
        gt_store(&signal->relayed_since_ns, timer->dispatch_ns);
    if (!timer)
        gt_hsa_milestone_add(queue, packet, signal);
}

FLAT struct gt_hsa_batch gt_hsa_rewrite(struct gt_traced_queue *queue, struct gt_hsa_batch batch,
                                        uint64_t index)
{
    const struct gt_hsa_packet *end = batch.packets + batch.count;
    struct rewrite rewrite = {.next = batch.packets};
    queue->room_needed = batch.count;
    for (const struct gt_hsa_packet *packet = batch.packets; packet < end; packet++)
        follow(queue, &rewrite, packet, index++);
    if (gt_likely(rewrite.count == 0))
        return batch;
    append(queue, &rewrite, rewrite.next, end - rewrite.next);
    return (struct gt_hsa_batch){queue->rewritten, rewrite.count};
}

FLAT static void intercept(struct gt_traced_queue *queue, struct gt_hsa_batch batch, uint64_t index,
                           gt_hsa_writer writer)
{
    if (gt_likely(gt_active() && !gt_load(&queue->retired)))
        batch = gt_hsa_rewrite(queue, batch, index);
    /* One call only: if the first overflowed the queue, a second could overtake it. */
    writer(batch.packets, batch.count);
}

GT_RARE static void intercept_many(struct gt_traced_queue *queue, struct gt_hsa_batch batch,
                                   uint64_t index, gt_hsa_writer writer)
{
    intercept(queue, batch, index, writer);
}

/* The runtime hands over one packet at a time, and a copy of the path for that has no loop. */
FLAT void gt_hsa_intercept(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                           void *traced_queue, gt_hsa_writer writer)
{
    if (gt_likely(count == 1))
        intercept(traced_queue, (struct gt_hsa_batch){packets, 1}, index, writer);
    else
        intercept_many(traced_queue, (struct gt_hsa_batch){packets, count}, index, writer);
}
