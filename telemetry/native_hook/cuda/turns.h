/* Counts the calls that give a stream work, so as to know when two overlap. The work of those may
 * reach the stream in any order.
 *
 * Most streams have one thread, so the first to come has counts of its own, which need no locked
 * instruction. Relaxed is enough for entering: if a call's work got between a timer's events, then
 * the driver's lock on the stream has ordered its count before the second event.
 */
#ifndef GT_CUDA_TURNS_H
#define GT_CUDA_TURNS_H

#include "base.h"

struct gt_turns {
    void *first_thread;
    struct {
        uint32_t entered, left;
    } first, others;
};

static inline uint32_t gt_calls_entered(const struct gt_turns *turns)
{
    return gt_load(&turns->first.entered) + gt_load(&turns->others.entered);
}

static inline uint32_t gt_calls_left(const struct gt_turns *turns)
{
    return gt_load_acquire(&turns->first.left) + gt_load_acquire(&turns->others.left);
}

static inline bool gt_came_first(struct gt_turns *turns)
{
    void *self = __builtin_thread_pointer(), *first = gt_load(&turns->first_thread);
    return gt_likely(first == self) || (!first && gt_swap_if(&turns->first_thread, &first, self));
}

static inline void gt_take_turn(struct gt_turns *turns)
{
    if (gt_came_first(turns))
        gt_store(&turns->first.entered, gt_load(&turns->first.entered) + 1);
    else
        gt_add(&turns->others.entered, 1);
}

/* For a thread in its turn: whether no other is in one. It then stays alone for as long as
 * gt_calls_entered gives `*entered`. */
static inline bool gt_is_alone(const struct gt_turns *turns, uint32_t *entered)
{
    uint32_t left = gt_calls_left(turns);
    *entered = gt_calls_entered(turns);
    return *entered == left + 1;
}

static inline void gt_end_turn(struct gt_turns *turns)
{
    if (gt_likely(gt_load(&turns->first_thread) == __builtin_thread_pointer()))
        gt_store_release(&turns->first.left, gt_load(&turns->first.left) + 1);
    else
        gt_add_release(&turns->others.left, 1);
}

static inline bool gt_in_a_call(const struct gt_turns *turns)
{
    return gt_calls_left(turns) != gt_calls_entered(turns);
}

#endif
