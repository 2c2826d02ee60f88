/* How far a queue has got, and what it may be stuck on.
 *
 * The read index cannot tell: an intercept queue's shows only what was intercepted, and a GPU may
 * move its own early or late. So timers tell, and between them the application's own signals.
 */
#include <stdlib.h>

#include "queue.h"

#define STANDSTILL_NS (250 * GT_MILLISECOND)

enum {
    MOST_LAUNCHES_REMEMBERED = 1 << 16,
};

bool gt_hsa_flight_init(struct gt_flight *flight, uint32_t queue_size)
{
    /* An intercept queue holds its size twice over. Sizes are powers of two. */
    uint64_t capacity = gt_min(4 * (uint64_t)queue_size, MOST_LAUNCHES_REMEMBERED);
    flight->op_numbers = calloc(capacity, sizeof *flight->op_numbers);
    flight->mask = capacity - 1;
    return flight->op_numbers;
}

void gt_hsa_flight_milestone(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet,
                             struct gt_app_signal *signal)
{
    struct gt_flight *flight = &queue->flight;
    uint64_t position = gt_queue_position(queue->progress);
    if (position <= gt_load(&queue->progress->finished) || gt_load(&signal->shared))
        return;
    bool is_ordered = gt_hsa_is_ordered(packet);
    bool holds_one = gt_hsa_is_dispatch(packet) ? gt_counting()
                                                : is_ordered && position > flight->barred_position;
    if (!is_ordered && !holds_one)
        return;
    struct gt_milestone *milestone = &flight->milestones[flight->milestone_count % GT_MILESTONES];
    gt_store_release(&milestone->signal, signal);
    gt_store_release(&milestone->use, gt_load(&signal->uses));
    gt_store_release(&milestone->position, position);
    gt_store_release(&milestone->passes_all, is_ordered);
    /* Without stamps, a signal that has fired and been raised again looks as if it never fired. */
    gt_store_release(&milestone->holds_one, holds_one && gt_load(&signal->expects_stamp));
    gt_store_release(&flight->milestone_count, flight->milestone_count + 1);
    gt_hsa_poller_wake();
}

/* With no signal if it has been overwritten. */
static struct gt_milestone read_milestone(struct gt_flight *flight, uint64_t number)
{
    struct gt_milestone *shared = &flight->milestones[number % GT_MILESTONES];
    struct gt_milestone copy = {
        .signal = gt_load_acquire(&shared->signal),
        .use = gt_load_acquire(&shared->use),
        .position = gt_load_acquire(&shared->position),
        .passes_all = gt_load_acquire(&shared->passes_all),
        .holds_one = gt_load_acquire(&shared->holds_one),
    };
    bool is_whole = gt_load(&flight->milestone_count) - number < GT_MILESTONES;
    return is_whole ? copy : (struct gt_milestone){0};
}

/* Takes note if the queue has passed it. */
static bool is_ahead(struct gt_traced_queue *queue, const struct gt_milestone *milestone)
{
    uint64_t finished = gt_load(&queue->progress->finished);
    if (!milestone->signal || milestone->position <= finished)
        return false;
    enum gt_packet_state state = gt_hsa_signal_state(milestone->signal, milestone->use);
    if (state == GT_PACKET_ENDED && (milestone->passes_all || milestone->position == finished + 1))
        gt_queue_reached(queue->progress, milestone->position);
    return state == GT_PACKET_PENDING;
}

/* The oldest that holds a launch is watched until it is passed, so that newer ones do not make a
 * hang look young. Returns whether any is ahead. */
static bool watch_milestones(struct gt_traced_queue *queue, uint64_t now_ns)
{
    struct gt_flight *flight = &queue->flight;
    bool any_ahead = is_ahead(queue, &flight->watched);
    if (!any_ahead)
        flight->watched = (struct gt_milestone){0};
    uint64_t count = gt_load_acquire(&flight->milestone_count);
    for (uint64_t number = count - gt_min(count, GT_MILESTONES - 1); number < count; number++) {
        struct gt_milestone milestone = read_milestone(flight, number);
        if (!is_ahead(queue, &milestone))
            continue;
        any_ahead = true;
        if (milestone.holds_one && !flight->watched.signal) {
            flight->watched = milestone;
            flight->watched_since_ns = now_ns;
        }
    }
    return any_ahead;
}

static bool is_remembered(const struct gt_traced_queue *queue, uint64_t position)
{
    return gt_queue_position(queue->progress) - position < queue->flight.mask;
}

/* Given that a launch up to `bound` is unfinished. */
static void name_suspects(struct gt_traced_queue *queue, uint64_t bound)
{
    const struct gt_flight *flight = &queue->flight;
    uint32_t ops[GT_SUSPECTS + 1], count = 0;
    uint64_t first = gt_load(&queue->progress->finished) + 1;
    /* Kernels that may overlap tell nothing of those before them, so `first` can be far back. */
    if (!is_remembered(queue, first))
        bound = 0;
    for (uint64_t position = first; position <= bound && count <= GT_SUSPECTS; position++) {
        ops[count] = gt_load_acquire(&flight->op_numbers[position & flight->mask]);
        uint32_t earlier = 0;
        while (ops[earlier] != ops[count])
            earlier++;
        count += earlier == count;
    }
    gt_queue_suspect(queue->progress, ops, is_remembered(queue, first) ? count : 0);
}

bool gt_hsa_flight_poll(struct gt_traced_queue *queue, struct gt_collection timed)
{
    struct gt_flight *flight = &queue->flight;
    uint64_t now_ns = gt_now_ns();
    bool any_ahead = watch_milestones(queue, now_ns);

    uint64_t bound = timed.pending_position, since_ns = timed.pending_since_ns;
    if (flight->watched.signal && gt_load(&queue->stamped)) {
        bound = gt_min(bound ?: UINT64_MAX, flight->watched.position);
        since_ns = gt_min(since_ns ?: UINT64_MAX, flight->watched_since_ns);
    }

    uint64_t finished = gt_load(&queue->progress->finished);
    if (!bound || bound != flight->still_bound || finished != flight->still_finished) {
        flight->still_bound = bound;
        flight->still_finished = finished;
        flight->still_since_ns = now_ns;
        if (flight->has_suspects)
            gt_queue_suspect(queue->progress, NULL, 0);
        flight->has_suspects = false;
    } else if (now_ns - flight->still_since_ns >= STANDSTILL_NS) {
        name_suspects(queue, bound);
        flight->has_suspects = true;
    }
    gt_queue_waiting_since(queue->progress, since_ns);
    return bound || any_ahead;
}
