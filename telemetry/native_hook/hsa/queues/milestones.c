/* What the application's own signals tell of a queue: those that its packets lower, and those that
 * its barriers wait for. Whoever holds the queue notes them, and the poller reads them. */
#include "queue.h"

static void note(struct gt_flight *flight, struct gt_milestone milestone)
{
    struct gt_milestone *shared = &flight->milestones[flight->milestone_count % GT_MILESTONES];
    gt_store_release(&shared->signal, milestone.signal);
    gt_store_release(&shared->use, gt_load(&milestone.signal->uses));
    gt_store_release(&shared->position, milestone.position);
    gt_store_release(&shared->passes_all, milestone.passes_all);
    gt_store_release(&shared->holds_one, milestone.holds_one);
    gt_store_release(&shared->is_gate, milestone.is_gate);
    gt_store_release(&flight->milestone_count, flight->milestone_count + 1);
}

void gt_hsa_milestone_add(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet,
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
    /* Without stamps, a signal that has fired and been raised again looks as if it never fired. */
    holds_one = holds_one && gt_load(&signal->expects_stamp);
    note(flight, (struct gt_milestone){.signal = signal,
                                       .position = position,
                                       .passes_all = is_ordered,
                                       .holds_one = holds_one});
    gt_hsa_poller_wake();
}

void gt_hsa_milestone_add_gates(struct gt_traced_queue *queue, const struct gt_hsa_packet *packet)
{
    if (gt_hsa_is_barrier(packet) && !gt_hsa_has_dependencies(packet))
        return;
    uint64_t position = queue->flight.barred_position = gt_queue_position(queue->progress);
    struct gt_hsa_barrier gates = gt_hsa_gates_of(packet);
    for (size_t i = 0; i < GT_COUNT(gates.dep_signal); i++) {
        struct gt_app_signal *signal = gt_hsa_signal_known(gates.dep_signal[i]);
        if (signal)
            note(&queue->flight,
                 (struct gt_milestone){.signal = signal, .position = position, .is_gate = true});
    }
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
        .is_gate = gt_load_acquire(&shared->is_gate),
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

static bool is_closed(const struct gt_traced_queue *queue, const struct gt_milestone *gate)
{
    return gate->position >= gt_load(&queue->progress->finished) &&
           gt_hsa_signal_is_up(gate->signal, gate->use);
}

/* The oldest of each kind is kept until it is passed, since newer ones may overwrite it, and would
 * make a hang look young. */
bool gt_hsa_milestones_watch(struct gt_traced_queue *queue, uint64_t now_ns)
{
    struct gt_flight *flight = &queue->flight;
    bool any_ahead = is_ahead(queue, &flight->watched);
    if (!any_ahead)
        flight->watched = (struct gt_milestone){0};
    if (flight->gate.signal && !is_closed(queue, &flight->gate)) {
        flight->opened_position = flight->gate.position;
        flight->opened_ns = now_ns;
        flight->gate = (struct gt_milestone){0};
    }
    uint64_t count = gt_load_acquire(&flight->milestone_count);
    for (uint64_t number = count - gt_min(count, GT_MILESTONES - 1); number < count; number++) {
        struct gt_milestone milestone = read_milestone(flight, number);
        if (milestone.is_gate) {
            if (!flight->gate.signal && is_closed(queue, &milestone))
                flight->gate = milestone;
        } else if (is_ahead(queue, &milestone)) {
            any_ahead = true;
            if (milestone.holds_one && !flight->watched.signal) {
                flight->watched = milestone;
                flight->watched_since_ns = now_ns;
            }
        }
    }
    return any_ahead;
}
