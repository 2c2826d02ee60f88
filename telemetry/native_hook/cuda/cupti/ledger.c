#include "ledger.h"

#include <stdlib.h>

enum {
    MAX_BYTES = 32 << 20,
};

/* How long after a launch has ended its record may still be on its way. */
#define GRACE_NS (200 * GT_MILLISECOND)

static struct gt_awaited *incoming;              /* Newest first. */
static struct gt_awaited *first, **end = &first; /* Oldest first. */
static uint64_t bytes_in_use;

static size_t size_with(size_t node_ops)
{
    return sizeof(struct gt_awaited) + node_ops * sizeof(struct gt_awaited_nodes);
}

struct gt_awaited *gt_new_awaited(size_t node_ops)
{
    size_t bytes = size_with(node_ops);
    struct gt_awaited *launch = gt_load(&bytes_in_use) < MAX_BYTES ? calloc(1, bytes) : NULL;
    if (launch) {
        gt_add(&bytes_in_use, bytes);
        launch->node_ops = node_ops;
    }
    return launch;
}

void gt_enter_awaited(struct gt_awaited *launch)
{
    launch->next = gt_load(&incoming);
    while (!__atomic_compare_exchange_n(&incoming, &launch->next, launch, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

void gt_admit_awaited(void)
{
    for (struct gt_awaited *launch = gt_exchange(&incoming, NULL), *older; launch; launch = older) {
        older = launch->next;
        launch->next = *end;
        *end = launch;
    }
    for (; *end; end = &(*end)->next)
        gt_index_awaited(*end);
}

/* At `full` a launch without a time is a loss, unless it never ran. */
static void forgo(struct gt_op *op, uint64_t launches, bool ran)
{
    while (launches--) {
        if (ran)
            gt_abandon(op, GT_LOSS_TIMING_FAILED);
        else
            gt_withdraw(op);
    }
}

static bool has_record(const struct gt_awaited *launch, const struct gt_review *review)
{
    if (launch->op->kind != GT_OP_GRAPH)
        return launch->answered;
    /* A graph lasts from its first node to its last, and a missing one may have been either. */
    bool whole = launch->answered || (launch->inexact && !review->giving_up);
    return whole && !launch->spoilt && launch->record.end_ns;
}

static void settle(struct gt_awaited *launch, bool ran, const struct gt_review *review)
{
    for (size_t i = 0; i < launch->node_ops; i++)
        forgo(launch->nodes[i].op, launch->nodes[i].count, ran);
    launch->record.launch.complete_ns = review->now_ns;
    if (ran && has_record(launch, review))
        gt_complete(launch->op, &launch->record);
    else
        forgo(launch->op, 1, ran);
    gt_stop_awaiting(launch);
    gt_subtract(&bytes_in_use, size_with(launch->node_ops));
    free(launch);
}

/* Of all that is awaited, only the oldest buffer is known to hold unfinished work. Later records
 * may merely be waiting behind it. */
static void show_waiting(struct gt_awaited *launch, struct gt_review *review, uint64_t pass)
{
    uint64_t dispatch_ns = launch->record.launch.dispatch_ns;
    if (launch->track->waiting_in_pass == pass || dispatch_ns > review->held_until_ns)
        return;
    launch->track->waiting_in_pass = pass;
    launch->was_oldest = true;
    review->waiting_since_ns = review->waiting_since_ns ?: dispatch_ns;
    gt_mark_waiting_since(launch->mark, dispatch_ns);
}

/* Returns whether there is any point in waiting longer. */
static bool follow(struct gt_awaited *launch, struct gt_review *review, uint64_t pass)
{
    struct gt_stream_mark mark = launch->mark;
    bool stream_ended = gt_load(&mark.stream->generation) != mark.generation;
    bool finished = !stream_ended && gt_load(&mark.stream->queue->finished) >= mark.position;
    if (!launch->finished_ns && (finished || stream_ended))
        launch->finished_ns = review->now_ns;
    if (finished && review->forced)
        return false;
    if (launch->finished_ns && launch->finished_ns + GRACE_NS < review->heard_until_ns) {
        review->expired += !launch->record.end_ns;
        return false;
    }
    *(finished ? &review->overdue : &review->unfinished) += 1;
    review->unheard += finished && launch->record.launch.dispatch_ns > review->called_ns;
    if (!launch->finished_ns)
        show_waiting(launch, review, pass);
    return true;
}

/* A stream runs in order, so one record shows that all before it have ended. */
static void note_progress(void)
{
    for (struct gt_awaited *launch = first; launch; launch = launch->next) {
        bool heard = launch->answered || launch->record.end_ns;
        if (!heard || gt_load_acquire(&launch->verdict) != GT_ACCEPTED)
            continue;
        struct gt_stream_mark mark = launch->mark;
        mark.position -= !launch->answered;
        gt_mark_reached(mark);
    }
}

void gt_review_awaited(struct gt_review *review)
{
    static uint64_t pass;
    pass++;
    note_progress();
    for (end = &first; *end;) {
        struct gt_awaited *launch = *end;
        enum gt_verdict verdict = gt_load_acquire(&launch->verdict);
        bool was_oldest = launch->was_oldest;
        launch->was_oldest = false;
        bool stays =
            verdict == GT_IN_THE_DRIVER || (verdict == GT_ACCEPTED && !launch->answered &&
                                            !review->giving_up && follow(launch, review, pass));
        review->unfinished += verdict == GT_IN_THE_DRIVER;
        if (was_oldest && launch->track->waiting_in_pass != pass)
            gt_mark_waiting_since(launch->mark, 0);
        if (stays) {
            end = &launch->next;
        } else {
            *end = launch->next;
            settle(launch, verdict == GT_ACCEPTED, review);
        }
    }
}
