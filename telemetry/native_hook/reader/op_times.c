#include "reader/op_times.h"

#include "base.h"

#define LARGEST (INT64_C(1) << GT_FIGURE_BITS)

static int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t bounded(int64_t figure)
{
    return figure > LARGEST ? LARGEST : greater(figure, -LARGEST);
}

static int64_t figure_of(uint64_t claim)
{
    return gt_min(claim, LARGEST);
}

static int64_t rounded(double figure)
{
    return figure >= LARGEST ? LARGEST : figure > 0 ? (int64_t)(figure + 0.5) : 0;
}

static void add(int64_t *total, int64_t more)
{
    *total = bounded(*total + more);
}

/* Launches that have a record, or will. */
static int64_t expected(const struct gt_op_time *op)
{
    return op->promised - op->discarded - op->written_off;
}

static void count_the_rest(struct gt_op_time *op)
{
    struct gt_op_figures *now = &op->figures;
    now->forgone = bounded(op->discarded + op->written_off);
    int64_t awaited = expected(op) - now->timed - now->awaited_before;
    op->awaited = bounded(greater(awaited, -op->written_off));
    if (now->timed && op->sampled) {
        int64_t untimed = now->launches - expected(op) - now->untimed_before;
        op->pending = bounded(greater(untimed - now->estimated, 0));
    }
    op->changed = true;
}

static void take_in_samples(struct gt_op_time *op, const struct gt_op_harvest *news)
{
    struct gt_op_figures *now = &op->figures;
    int64_t timed = bounded(op->earlier_timed + figure_of(news->timed));
    int64_t timed_ns = bounded(op->earlier_timed_ns + figure_of(news->timed_ns));
    timed_ns = greater(timed_ns, now->timed_ns);
    if (news->others)
        now->mean_ns = news->others_ns / news->others;
    /* Launches that were timed for their span's sake need not be typical. */
    else if (timed > now->timed && !(news->favoured && now->mean_ns))
        now->mean_ns = (double)(timed_ns - now->timed_ns) / (timed - now->timed);
    now->timed = timed;
    now->timed_ns = timed_ns;
}

void gt_op_times_update(struct gt_op_time *ops, const struct gt_op_harvest *harvested,
                        uint32_t count, bool leave_out_the_past, bool *launched_on)
{
    for (const struct gt_op_harvest *news = harvested; news < harvested + count; news++) {
        struct gt_op_time *op = &ops[news->index];
        struct gt_op_figures *now = &op->figures;
        int64_t launches = figure_of(news->totals.launches);
        op->promised = figure_of(news->totals.promised) - figure_of(news->totals.dropped);
        op->discarded = figure_of(news->invalid);
        if (leave_out_the_past) {
            now->untimed_before = bounded(launches - op->promised);
            now->awaited_before = bounded(op->promised - figure_of(news->timed) - op->discarded);
        }
        launched_on[op->device] |= launches > now->launches;
        now->launches = greater(now->launches, launches);
        now->bytes = greater(now->bytes, figure_of(news->totals.bytes));
        take_in_samples(op, news);
        count_the_rest(op);
    }
}

void gt_op_times_recount(struct gt_op_time *ops, uint32_t count)
{
    for (struct gt_op_time *op = ops; op < ops + count; op++)
        if (op->kind)
            count_the_rest(op);
}

/* Gives a time to this share of its pending launches. */
static void estimate(struct gt_op_time *op, double share, struct gt_interval *interval)
{
    struct gt_op_figures *now = &op->figures;
    int64_t launches = gt_min(op->pending, rounded(op->pending * share));
    int64_t added_ns = rounded(launches * now->mean_ns);
    op->pending -= launches;
    add(&now->estimated, launches);
    add(&now->estimated_ns, added_ns);
    if (op->kind == GT_OP_COPY || op->kind == GT_OP_FILL) /* These are no part of busy time. */
        return;
    add(&interval->estimated_ns, added_ns);
    add(&interval->pending_ns, rounded((op->pending + op->doubtful) * now->mean_ns));
    interval->any_timed |= !op->in_graph && now->timed > 0;
    interval->any_untimed |= !op->in_graph && now->launches > expected(op);
}

static struct gt_work add_up(const struct gt_op_time *ops, uint32_t first)
{
    struct gt_work work = {.first_namesake = first};
    const struct gt_op_time *op = &ops[first];
    do {
        const struct gt_op_figures *now = &op->figures;
        add(&work.launches, now->launches);
        add(&work.bytes, now->bytes);
        add(&work.timed, now->timed);
        add(&work.estimated, now->estimated);
        add(&work.in_graphs, op->in_graph ? now->launches : 0);
        add(&work.time_ns, now->timed ? now->timed_ns + now->estimated_ns : 0);
        add(&work.timed_in_graphs, op->in_graph ? now->timed : 0);
        op = &ops[op->next_namesake];
    } while (op != &ops[first]);
    return work;
}

struct gt_interval gt_op_times_close(struct gt_op_time *ops, uint32_t count, uint32_t device,
                                     uint64_t unfinished, bool is_final, struct gt_work *work)
{
    struct gt_interval interval = {0};
    int64_t pending = 0;
    for (const struct gt_op_time *op = ops; op < ops + count; op++) {
        if (op->device == device) {
            add(&interval.awaited, op->awaited);
            add(&pending, op->pending);
        }
    }
    interval.awaited = greater(interval.awaited, 0);

    /* A launch is counted when it is queued, and may never run. We know how many are still queued
     * but not which, so every op keeps back the same share. */
    int64_t queued = greater(figure_of(unfinished) - interval.awaited, 0);
    double share = pending > queued && !is_final ? 1 - (double)queued / pending : 0;
    for (struct gt_op_time *op = ops; op < ops + count; op++) {
        if (op->device == device && op->changed) {
            estimate(op, share, &interval);
            op->changed = op->pending > 0;
            ops[op->first_namesake].name_changed = true;
        }
    }
    for (uint32_t first = 0; first < count; first++) {
        if (!ops[first].name_changed)
            continue;
        ops[first].name_changed = false;
        struct gt_work total = add_up(ops, first);
        if (!total.launches)
            continue;
        uint32_t place = interval.work_count++;
        if (ops[first].kind == GT_OP_KERNEL && total.timed) {
            if (place != interval.usual_count)
                work[place] = work[interval.usual_count];
            place = interval.usual_count++;
        }
        work[place] = total;
    }
    return interval;
}
