/* What one record adds to the aggregates. Inline, since this is the collector's inner loop. */
#ifndef GT_FOLD_H
#define GT_FOLD_H

#include "reader/state.h"

/* By a value's highest bit, the first bucket that it could be in, and that bucket's bound. Bounds
 * are more than twice each other, so the answer is that bucket or the next. */
extern __attribute__((visibility("hidden"))) struct gt_doubling {
    uint64_t bound_ns;
    uint32_t bucket;
} gt_doublings[64];

static inline uint32_t bucket_of(uint64_t ns)
{
    const struct gt_doubling *doubling = &gt_doublings[63 - __builtin_clzll(ns | 1)];
    return doubling->bucket + (ns > doubling->bound_ns);
}

static inline void histogram_add(struct gt_histogram *histogram, uint32_t bucket, uint64_t ns,
                                 uint32_t weight)
{
    histogram->counts[bucket] += weight;
    histogram->sum_ns += (double)(int64_t)ns * weight;
}

static inline void add_to_exponentials(struct gt_exponentials *histograms,
                                       const struct gt_record *record)
{
    const struct gt_launch_detail *launch = &record->launch;
    gt_exponential_add(&histograms->kernel_duration, gt_duration_of(record), launch->weight);
    if (launch->dispatch_ns)
        gt_exponential_add(&histograms->queue_delay, record->begin_ns - launch->dispatch_ns,
                           launch->weight);
}

static inline void keep_if_all_are(struct gt_reader *reader, const struct gt_record *record)
{
    gt_recent_add(&reader->recent, record);
    if (gt_unlikely(reader->tape.is_on))
        gt_tape_add(&reader->tape, record);
    if (reader->reading != GT_READ_ALL)
        return;
    if (reader->kept_count < GT_MAX_KEPT_RECORDS)
        reader->kept[reader->kept_count++] = *record;
    else
        reader->not_kept++;
}

static inline bool has_believable_times(const struct gt_reader *reader,
                                        const struct gt_record *record)
{
    return reader->earliest_ns <= record->begin_ns && record->begin_ns <= record->end_ns &&
           record->end_ns <= reader->latest_ns;
}

/* The host's clock and the device's agree only so well, which must not show as a negative wait. */
static inline void order_host_times(const struct gt_reader *reader, struct gt_record *record)
{
    struct gt_launch_detail *launch = &record->launch;
    launch->dispatch_ns = launch->dispatch_ns < reader->earliest_ns
                              ? 0
                              : gt_min(launch->dispatch_ns, record->begin_ns);
    launch->complete_ns = gt_min(gt_max(launch->complete_ns, record->end_ns), reader->latest_ns);
}

/* Kept apart, since only the collector knows whether the GPU was shared, and only afterwards. */
static inline void add_long_sample(struct gt_long_samples *samples, uint64_t ns, uint32_t weight)
{
    samples->count++;
    samples->sum_ns += ns;
    samples->longest_ns = gt_max(samples->longest_ns, ns);
    samples->others += weight - 1;
    samples->others_ns += (double)ns * (weight - 1);
}

static inline bool fold_launch(struct gt_reader *reader, struct gt_record *record)
{
    if (record->launch.op >= reader->op_count)
        return false;
    struct gt_op_state *op = &reader->ops[record->launch.op];
    uint8_t kind = op->fold.totals.kind;
    uint32_t weight = record->launch.weight;
    if (gt_unlikely(kind == 0))
        return true;
    /* Look-ups come first, so that they overlap. Behind a store, a load may have to wait for it. */
    struct gt_device_state *device = reader->devices[op->fold.totals.device];
    uint64_t duration_ns = gt_duration_of(record);
    order_host_times(reader, record);
    uint64_t delay_ns = record->begin_ns - record->launch.dispatch_ns;
    uint32_t duration_bucket = bucket_of(duration_ns), delay_bucket = bucket_of(delay_ns);

    op->changed = true;
    if (gt_unlikely(!has_believable_times(reader, record) || weight - 1 >= GT_MAX_WEIGHT)) {
        op->fold.invalid++;
        return false;
    }
    op->fold.timed++;
    op->fold.timed_ns += duration_ns;
    if (weight > 1) {
        op->fold.others += weight - 1;
        op->fold.others_ns += (double)duration_ns * (weight - 1);
    }
    bool in_graph = op->fold.totals.flags & GT_OP_IN_GRAPH; /* The graph's record covers it. */
    bool is_busy = (kind == GT_OP_KERNEL && !in_graph) || kind == GT_OP_GRAPH;
    if (is_busy)
        gt_busy_add(&device->busy, record->begin_ns, record->end_ns);
    if (gt_unlikely(duration_ns >= GT_LONG_SAMPLE_NS)) {
        add_long_sample(&op->fold.long_samples, duration_ns, weight);
        if (is_busy)
            gt_busy_insert(&device->long_busy, record->begin_ns, record->end_ns);
    }
    if (kind == GT_OP_KERNEL) {
        histogram_add(&device->kernel_duration, duration_bucket, duration_ns, weight);
        if (record->launch.dispatch_ns)
            histogram_add(&device->queue_delay, delay_bucket, delay_ns, weight);
        if (gt_unlikely(reader->exponential))
            add_to_exponentials(&reader->exponential[op->fold.totals.device].folded, record);
    }
    bool is_kept = false;
    if (gt_unlikely(record->launch.parent)) {
        op->fold.favoured += !!(record->launch.parent & GT_FAVOURED);
        is_kept = gt_keep_if_child(reader, record);
    }
    if (gt_unlikely(duration_ns >= op->slow_from_ns) && !is_kept &&
        reader->reading == GT_READ_SLOWEST)
        op->slow_from_ns = gt_keep_if_slowest(&reader->slowest[kind], record);
    keep_if_all_are(reader, record);
    return true;
}

/* The hook has the totals of these, so they matter only as events. */
static inline bool fold_call(struct gt_reader *reader, const struct gt_record *record)
{
    if (record->type > GT_RECORD_UNMAP)
        return true; /* From a later hook. */
    bool is_memory =
        record->type != GT_RECORD_QUEUE_CREATE && record->type != GT_RECORD_QUEUE_DESTROY;
    if (record->type == 0 || record->device >= reader->device_count ||
        !has_believable_times(reader, record) ||
        (is_memory &&
         (record->memory.kind > GT_MEMORY_MANAGED || record->memory.outcome > GT_FAILED)))
        return false;
    struct gt_slowest *failures = &reader->slowest[0];
    /* Other calls' failures leave room for those of allocations, which matter more. */
    uint32_t room = GT_SLOWEST_OF_A_KIND / (record->type == GT_RECORD_ALLOC ? 1 : 2);
    if (reader->reading == GT_READ_SLOWEST && is_memory && record->memory.outcome != GT_SUCCEEDED &&
        failures->count < room)
        failures->records[failures->count++] = *record;
    keep_if_all_are(reader, record);
    return true;
}

/* `record` is the reader's own copy. */
static inline void fold(struct gt_reader *reader, struct gt_record *record)
{
    bool valid = gt_likely(record->type == GT_RECORD_LAUNCH) ? fold_launch(reader, record)
                                                             : fold_call(reader, record);
    if (gt_unlikely(!valid))
        reader->invalid++;
}

#endif
