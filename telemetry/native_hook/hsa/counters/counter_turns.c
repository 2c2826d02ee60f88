/* Giving one queue its GPU to itself, with barrier packets.
 *
 * A packet can be added to a queue only beside a dispatch. So the end of another queue's work can
 * be waited for only if its last dispatch was given a mark: a barrier behind it that lowers a
 * signal. Dispatches that come during a turn get a gate: a barrier ahead of them that waits for
 * the turn's readings. Every wait also ends when `patience` does.
 */
#include <string.h>

#include "counters.h"

enum {
    MARKS_AT_A_TIME = 128,
};

static struct gt_hsa_packet announcement(uint64_t signal)
{
    return (struct gt_hsa_packet){
        .header = GT_HSA_PACKET_TYPE_BARRIER_AND | 1 << GT_HSA_PACKET_HEADER_BARRIER,
        .completion_signal = signal,
    };
}

static struct gt_hsa_packet wait_for(const struct gt_counter_turns *turns, uint64_t awaited,
                                     uint64_t signal)
{
    struct gt_hsa_barrier barrier = {GT_HSA_PACKET_TYPE_BARRIER_OR, {awaited, turns->patience}};
    struct gt_hsa_packet packet = {.completion_signal = signal};
    memcpy(&packet, &barrier, sizeof barrier);
    return packet;
}

/* Whether it has dispatches that were counted, but not offered to us. */
static bool has_slipped(const struct gt_counted_queue *counted, uint64_t in_hand)
{
    return counted->progress && gt_queue_position(counted->progress) != counted->offered + in_hand;
}

void gt_turns_remove_queue(struct gt_counter_turns *turns, struct gt_counted_queue *counted)
{
    turns->spoiled |= !counted->gated && has_slipped(counted, 0);
    counted->progress = NULL;
    gt_signal_set(counted->marks, 0);
    gt_signal_set(counted->gate, 0);
    if (!turns->holder)
        gt_turns_free_gone_queues(turns);
}

void gt_turns_yield(struct gt_counter_turns *turns, struct gt_traced_queue *queue)
{
    struct gt_counted_queue *counted = queue->escorted->counted;
    if (turns->holder && turns->holder != counted && !counted->gated) {
        turns->closed = true;
        turns->spoiled |= has_slipped(counted, 1);
        if (gt_signal_is_up(turns->unfinished) && !turns->spoiled) {
            counted->gated = gt_hsa_make_room(queue, 1);
            turns->spoiled = !counted->gated;
        }
        if (counted->gated) {
            gt_signal_set(counted->gate, 1);
            counted->before[counted->before_count++] =
                wait_for(turns, turns->unfinished, counted->gate);
        }
    }
    counted->offered = gt_queue_position(counted->progress);
}

void gt_turns_ask_for_marks(struct gt_counter_turns *turns)
{
    for (struct gt_counted_queue *counted = turns->queues; counted; counted = counted->next)
        counted->marks_left = MARKS_AT_A_TIME;
}

void gt_turns_mark(struct gt_counter_turns *turns, struct gt_traced_queue *queue)
{
    struct gt_counted_queue *counted = queue->escorted->counted;
    /* In a turn, the holder would wait for a mark that lies behind a gate. */
    if (!counted->marks_left || turns->holder || !gt_hsa_make_room(queue, 1))
        return;
    counted->marks_left--;
    counted->marked = counted->offered;
    gt_add(gt_signal_value(counted->marks), 1);
    counted->after[counted->after_count++] = announcement(counted->marks);
}

/* Between turns. A queue whose progress has no id shares it with others. */
static bool is_known_idle(const struct gt_counted_queue *counted, uint64_t position)
{
    return gt_load(&counted->progress->id) &&
           position <= gt_max(gt_load(&counted->progress->finished), counted->measured);
}

int gt_turns_plan(struct gt_counter_turns *turns, const struct gt_counted_queue *counted)
{
    int waits = 0;
    for (struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        other->awaited = other != counted && gt_signal_is_up(other->marks);
        /* A gate from the last turn must be passed before its signals are raised again. */
        if (gt_signal_is_up(other->gate))
            return -1;
        if (other == counted)
            continue;
        uint64_t position = gt_queue_position(other->progress);
        if (other->marked != position && !is_known_idle(other, position))
            return -1;
        other->offered = position; /* Its last dispatch may have been a thread trace's. */
        waits += other->awaited;
    }
    return waits > GT_MAX_QUEUES_AWAITED ? -1 : waits + (waits > 0);
}

void gt_turns_begin(struct gt_counter_turns *turns, struct gt_counted_queue *counted)
{
    turns->holder = counted;
    turns->closed = turns->spoiled = false;
    gt_signal_set(turns->patience, 1);
    gt_signal_set(turns->arrived, 0);
    for (struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        other->gated = false;
        other->marks_left = 0;
        if (!other->awaited)
            continue;
        if (!gt_signal_is_up(turns->arrived)) {
            gt_signal_set(turns->arrived, 1);
            counted->before[counted->before_count++] = announcement(turns->arrived);
        }
        counted->before[counted->before_count++] = wait_for(turns, other->marks, 0);
    }
}

bool gt_turns_stall(const struct gt_counter_turns *turns)
{
    if (!gt_signal_is_up(turns->patience) || !gt_signal_is_up(turns->unfinished))
        return false;
    for (const struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        if (other != turns->holder &&
            (gt_signal_is_up(other->marks) ? !gt_signal_is_up(turns->arrived)
                                           : gt_signal_is_up(other->gate)))
            return true;
    }
    return false;
}

bool gt_turns_undisturbed(const struct gt_counter_turns *turns)
{
    for (const struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        if (other != turns->holder && !other->gated && has_slipped(other, 0))
            return false;
    }
    return !turns->spoiled;
}

void gt_turns_give_up(struct gt_counter_turns *turns)
{
    turns->closed = true;
    turns->spoiled |= gt_signal_is_up(turns->unfinished);
    gt_signal_set(turns->patience, 0);
}

void gt_turns_end(struct gt_counter_turns *turns)
{
    /* Both matter only if the holder was destroyed before its packets had run. */
    gt_signal_set(turns->unfinished, 0);
    gt_signal_set(turns->arrived, 0);
    turns->holder = NULL;
    gt_turns_free_gone_queues(turns);
}
