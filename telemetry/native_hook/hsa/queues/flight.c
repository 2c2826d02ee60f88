/* How far a queue has got, and what it may be stuck on.
 *
 * The read index cannot tell: an intercept queue's shows only what was intercepted, and a GPU may
 * move its own early or late. So timers tell, and between them the application's own signals.
 */
#include <stdlib.h>

#include "core/flight.h"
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
    bool any_ahead = gt_hsa_milestones_watch(queue, now_ns);

    uint64_t bound = timed.pending_position, since_ns = timed.pending_since_ns;
    if (flight->watched.signal && gt_load(&queue->stamped)) {
        bound = gt_min(bound ?: UINT64_MAX, flight->watched.position);
        since_ns = gt_min(since_ns ?: UINT64_MAX, flight->watched_since_ns);
    }
    /* A launch that waits its turn at a gate is neither running nor stuck. */
    if (flight->gate.signal && bound > flight->gate.position)
        bound = since_ns = 0;
    else if (bound > flight->opened_position)
        since_ns = gt_max(since_ns, flight->opened_ns);

    uint64_t finished = gt_load(&queue->progress->finished);
    if (!bound || bound != flight->still_bound || finished != flight->still_finished) {
        flight->still_bound = bound;
        flight->still_finished = finished;
        if (flight->still_ns >= STANDSTILL_NS) {
            gt_queue_stands_still(queue->progress, 0, 0);
            gt_queue_suspect(queue->progress, NULL, 0);
        }
        flight->still_ns = 0;
    } else {
        flight->still_ns += gt_min(now_ns - flight->looked_ns, GT_LONGEST_LOOK_NS);
    }
    flight->looked_ns = now_ns;
    if (flight->still_ns >= STANDSTILL_NS) {
        name_suspects(queue, bound);
        gt_queue_stands_still(queue->progress, flight->still_ns, bound - gt_min(finished, bound));
    }
    gt_queue_waiting_since(queue->progress, since_ns);
    return timed.pending_position || any_ahead;
}
