/* Giving one queue its GPU to itself, with barrier packets.
 *
 * A packet can be added to a queue only beside a dispatch. So the end of another queue's work can
 * be waited for only if its last dispatch was given a mark: a barrier behind it that lowers a
 * signal. Dispatches that come during a turn get a gate: a barrier ahead of them that waits for
 * the turn's readings. Every wait also ends when `patience` does.
 */
#include <stdlib.h>
#include <string.h>

#include "counters.h"

enum {
    MARKS_AT_A_TIME = 128,
};

static bool is_up(uint64_t signal)
{
    return gt_load_acquire(gt_signal_value(signal)) != 0;
}

static void set(uint64_t signal, int64_t value)
{
    gt_store_release(gt_signal_value(signal), value);
}

static bool make_signal(uint64_t *signal)
{
    return gt_hsa.amd_signal_create(0, 0, NULL, GT_HSA_AMD_SIGNAL_AMD_GPU_ONLY, signal) ==
           GT_HSA_STATUS_SUCCESS;
}

static void destroy_signal(uint64_t signal)
{
    if (signal)
        gt_hsa.signal_destroy(signal);
}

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

static void free_queue(struct gt_counted_queue *counted)
{
    destroy_signal(counted->marks);
    destroy_signal(counted->gate);
    free(counted);
}

/* Only between turns, since the holder's packets may name another queue's signal. */
static void free_gone_queues(struct gt_counter_turns *turns)
{
    for (struct gt_counted_queue **link = &turns->queues, *counted; (counted = *link);) {
        if (counted->progress) {
            link = &counted->next;
        } else {
            *link = counted->next;
            free_queue(counted);
        }
    }
}

bool gt_turns_init(struct gt_counter_turns *turns)
{
    if (make_signal(&turns->arrived) && make_signal(&turns->unfinished) &&
        make_signal(&turns->patience))
        return true;
    gt_turns_destroy(turns);
    return false;
}

void gt_turns_destroy(struct gt_counter_turns *turns)
{
    for (struct gt_counted_queue *counted = turns->queues; counted; counted = counted->next)
        counted->progress = NULL;
    free_gone_queues(turns);
    destroy_signal(turns->arrived);
    destroy_signal(turns->unfinished);
    destroy_signal(turns->patience);
    *turns = (struct gt_counter_turns){0};
}

bool gt_turns_are_quiet(const struct gt_counter_turns *turns)
{
    for (const struct gt_counted_queue *counted = turns->queues; counted; counted = counted->next) {
        if (is_up(counted->marks) || is_up(counted->gate))
            return false;
    }
    return !is_up(turns->unfinished);
}

struct gt_counted_queue *gt_turns_add_queue(struct gt_counter_turns *turns,
                                            struct gt_queue *progress)
{
    struct gt_counted_queue *counted = calloc(1, sizeof *counted);
    if (!counted)
        return NULL;
    if (!make_signal(&counted->marks) || !make_signal(&counted->gate)) {
        free_queue(counted);
        return NULL;
    }
    counted->progress = progress;
    counted->next = turns->queues;
    return turns->queues = counted;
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
    set(counted->marks, 0);
    set(counted->gate, 0);
    if (!turns->holder)
        free_gone_queues(turns);
}

void gt_turns_yield(struct gt_counter_turns *turns, struct gt_traced_queue *queue)
{
    struct gt_counted_queue *counted = queue->escorted->counted;
    if (turns->holder && turns->holder != counted && !counted->gated) {
        turns->closed = true;
        turns->spoiled |= has_slipped(counted, 1);
        if (is_up(turns->unfinished) && !turns->spoiled) {
            counted->gated = gt_hsa_make_room(queue, 1);
            turns->spoiled = !counted->gated;
        }
        if (counted->gated) {
            set(counted->gate, 1);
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
static bool is_known_idle(const struct gt_counted_queue *counted)
{
    return gt_load(&counted->progress->id) &&
           gt_queue_position(counted->progress) <=
               gt_max(gt_load(&counted->progress->finished), counted->measured);
}

int gt_turns_plan(struct gt_counter_turns *turns, const struct gt_counted_queue *counted)
{
    int waits = 0;
    for (struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        other->awaited = other != counted && is_up(other->marks);
        /* A gate from the last turn must be passed before its signals are raised again. */
        if (is_up(other->gate))
            return -1;
        if (other == counted)
            continue;
        if (other->marked != gt_queue_position(other->progress) && !is_known_idle(other))
            return -1;
        waits += other->awaited;
    }
    return waits > GT_MAX_QUEUES_AWAITED ? -1 : waits + (waits > 0);
}

void gt_turns_begin(struct gt_counter_turns *turns, struct gt_counted_queue *counted)
{
    turns->holder = counted;
    turns->closed = turns->spoiled = false;
    set(turns->patience, 1);
    set(turns->arrived, 0);
    for (struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        other->gated = false;
        other->marks_left = 0;
        if (!other->awaited)
            continue;
        if (!is_up(turns->arrived)) {
            set(turns->arrived, 1);
            counted->before[counted->before_count++] = announcement(turns->arrived);
        }
        counted->before[counted->before_count++] = wait_for(turns, other->marks, 0);
    }
}

bool gt_turns_stall(const struct gt_counter_turns *turns)
{
    if (!is_up(turns->patience) || !is_up(turns->unfinished))
        return false;
    for (const struct gt_counted_queue *other = turns->queues; other; other = other->next) {
        if (other != turns->holder &&
            (is_up(other->marks) ? !is_up(turns->arrived) : is_up(other->gate)))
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
    turns->spoiled |= is_up(turns->unfinished);
    set(turns->patience, 0);
}

void gt_turns_end(struct gt_counter_turns *turns)
{
    /* Both matter only if the holder was destroyed before its packets had run. */
    set(turns->unfinished, 0);
    set(turns->arrived, 0);
    turns->holder = NULL;
    free_gone_queues(turns);
}
