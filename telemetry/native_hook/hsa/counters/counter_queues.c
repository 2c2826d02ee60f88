/* The queues that take turns on a device, and the signals with which they do it. */
#include <stdlib.h>

#include "counters.h"

static void destroy_signal(uint64_t signal)
{
    if (signal)
        gt_hsa.signal_destroy(signal);
}

static void free_queue(struct gt_counted_queue *counted)
{
    destroy_signal(counted->marks);
    destroy_signal(counted->gate);
    free(counted);
}

void gt_turns_free_gone_queues(struct gt_counter_turns *turns)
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
    if (gt_hsa_make_signal(0, &turns->arrived) && gt_hsa_make_signal(0, &turns->unfinished) &&
        gt_hsa_make_signal(0, &turns->patience))
        return true;
    gt_turns_destroy(turns);
    return false;
}

void gt_turns_destroy(struct gt_counter_turns *turns)
{
    for (struct gt_counted_queue *counted = turns->queues; counted; counted = counted->next)
        counted->progress = NULL;
    gt_turns_free_gone_queues(turns);
    destroy_signal(turns->arrived);
    destroy_signal(turns->unfinished);
    destroy_signal(turns->patience);
    *turns = (struct gt_counter_turns){0};
}

bool gt_turns_are_quiet(const struct gt_counter_turns *turns)
{
    for (const struct gt_counted_queue *counted = turns->queues; counted; counted = counted->next) {
        if (gt_signal_is_up(counted->marks) || gt_signal_is_up(counted->gate))
            return false;
    }
    return !gt_signal_is_up(turns->unfinished);
}

struct gt_counted_queue *gt_turns_add_queue(struct gt_counter_turns *turns,
                                            struct gt_queue *progress)
{
    struct gt_counted_queue *counted = calloc(1, sizeof *counted);
    if (!counted)
        return NULL;
    if (!gt_hsa_make_signal(0, &counted->marks) || !gt_hsa_make_signal(0, &counted->gate)) {
        free_queue(counted);
        return NULL;
    }
    counted->progress = progress;
    counted->next = turns->queues;
    return turns->queues = counted;
}
