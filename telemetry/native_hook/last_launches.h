/* What may have been running on a device, as both the producer and the reader work it out. The
 * queues may hold anything: no index is taken from them. */
#ifndef GT_LAST_LAUNCHES_H
#define GT_LAST_LAUNCHES_H

#include "base.h"
#include "ring_abi.h"

static inline void gt_lineup_add(struct gt_lineup *lineup, uint32_t op)
{
    for (uint32_t i = 0; i < lineup->count; i++)
        if (lineup->ops[i] == op)
            return;
    if (lineup->count < GT_SUSPECTS)
        lineup->ops[lineup->count++] = op;
    else
        lineup->has_others = true;
}

/* Adds the launches after position `finished` and up to `last`, the latest first. */
static inline void gt_lineup_add_launches(struct gt_lineup *lineup, const struct gt_queue *queue,
                                          uint64_t finished, uint64_t last)
{
    uint64_t submitted = gt_load(&queue->submitted);
    uint64_t forgotten = submitted - gt_min(submitted, GT_RECENT_LAUNCHES);
    last = gt_min(last, submitted);
    if (last <= finished)
        return;
    lineup->launches += last - finished;
    lineup->has_others |= forgotten > finished;
    for (; last > gt_max(finished, forgotten); last--)
        gt_lineup_add(lineup, gt_load(&queue->recent_ops[(last - 1) % GT_RECENT_LAUNCHES]));
}

/* All that are not known to have ended. */
static inline struct gt_lineup gt_last_launches(const struct gt_queue *queues, uint32_t count,
                                                uint32_t device)
{
    struct gt_lineup lineup = {0};
    for (const struct gt_queue *queue = queues + 1; queue < queues + count; queue++)
        if (gt_load_acquire(&queue->id) && gt_load(&queue->device) == device)
            gt_lineup_add_launches(&lineup, queue, gt_load(&queue->finished), UINT64_MAX);
    return lineup;
}

#endif
