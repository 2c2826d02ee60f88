/* Finds the launch that a record belongs to.
 *
 * Only CUPTI's records of API calls would say, and they cost more than all the rest. But a stream
 * runs in order, as do the launches of one graph, so it is the oldest that looks the same. */
#include <string.h>

#include "cuda/hash.h"
#include "ledger.h"

enum {
    BUCKETS = 8192,
    REMEMBERED_GRAPH_LAUNCHES = 256,
    BEST_FIT = 4,
};

static TAILQ_HEAD(bucket, gt_awaited) buckets[BUCKETS];

static uint64_t key_of(enum gt_op_kind kind, uint64_t source, uint64_t name_hash, uint64_t size)
{
    return gt_hash_mix(gt_hash_mix(gt_hash_mix(gt_hash_mix(1, kind), source), name_hash), size);
}

void gt_index_awaited(struct gt_awaited *launch)
{
    enum gt_op_kind kind = launch->op->kind;
    uint64_t name_hash = kind == GT_OP_KERNEL ? gt_name_hash_of(launch->op) : 0;
    launch->key = key_of(kind, launch->source, name_hash, launch->record.size);
    struct bucket *bucket = &buckets[launch->key % BUCKETS];
    if (TAILQ_EMPTY(bucket))
        TAILQ_INIT(bucket);
    TAILQ_INSERT_TAIL(bucket, launch, in_bucket);
}

void gt_stop_awaiting(struct gt_awaited *launch)
{
    if (!launch->answered)
        TAILQ_REMOVE(&buckets[launch->key % BUCKETS], launch, in_bucket);
    launch->answered = true;
}

static bool could_be(const struct gt_awaited *launch, const struct gt_activity *activity)
{
    uint64_t begin_ns = activity->begin_ns;
    return !begin_ns || (begin_ns + GT_CUPTI_SLACK_NS >= launch->record.launch.dispatch_ns &&
                         (!launch->finished_ns ||
                          launch->mark.generation != gt_load(&launch->mark.stream->generation) ||
                          begin_ns <= launch->finished_ns + GT_CUPTI_SLACK_NS));
}

/* Whether a later launch on its stream began before this record did. Its own was dropped, then, and
 * to take this one would put all that follow out of step. */
static bool was_passed(const struct gt_awaited *launch, const struct gt_activity *activity)
{
    const struct gt_track *track = launch->track;
    return launch->mark.generation == track->latest.generation &&
           launch->mark.position < track->latest.position &&
           activity->begin_ns > track->latest_begin_ns;
}

static void note_latest(const struct gt_awaited *launch, const struct gt_activity *activity)
{
    struct gt_track *track = launch->track;
    if (gt_load_acquire(&launch->verdict) == GT_ACCEPTED &&
        activity->begin_ns > track->latest_begin_ns) {
        track->latest = launch->mark;
        track->latest_begin_ns = activity->begin_ns;
    }
}

static struct gt_awaited *find(uint64_t key, const struct gt_activity *activity)
{
    struct gt_awaited *launch, *passed = NULL;
    TAILQ_FOREACH(launch, &buckets[key % BUCKETS], in_bucket)
    {
        enum gt_verdict verdict = gt_load_acquire(&launch->verdict);
        if (launch->key != key || verdict == GT_REFUSED)
            continue;
        if (launch->correlation) {
            if (launch->correlation == activity->correlation)
                return launch;
        } else if (could_be(launch, activity)) {
            if (verdict != GT_ACCEPTED || !was_passed(launch, activity))
                return launch;
            passed = launch; /* Launches from several threads can overtake each other. */
        }
    }
    return passed;
}

/* 0 if the record cannot be that of one of the op's nodes, and otherwise higher for a better fit.
 */
static int fit_of(const struct gt_op *op, const struct gt_activity *activity)
{
    if (op->kind == GT_OP_KERNEL && activity->kind == GT_OP_KERNEL)
        /* Once the segment's tables are full, new kernels are counted without their names. */
        return gt_name_hash_of(op) == activity->name_hash ? BEST_FIT : !op->name;
    if (op->kind == activity->kind)
        return op->direction == activity->direction ? BEST_FIT : 0;
    /* A graph from before CUPTI was loaded runs some copies and fills as the driver's kernels. */
    const char *driver_name = op->kind == GT_OP_COPY ? "memcpy" : "memset";
    if (activity->kind == GT_OP_KERNEL && strncmp(activity->name, driver_name, 6) == 0)
        return 2 + (op->direction == GT_DEVICE_TO_DEVICE);
    return 0;
}

static void complete_node(struct gt_awaited *graph, const struct gt_activity *activity)
{
    struct gt_awaited_nodes *nodes = NULL;
    int best = 0;
    for (size_t i = 0; i < graph->node_ops && best < BEST_FIT; i++) {
        int fit = graph->nodes[i].count ? fit_of(graph->nodes[i].op, activity) : 0;
        if (fit > best) {
            best = fit;
            nodes = &graph->nodes[i];
        }
    }
    if (!nodes)
        return;
    nodes->count--;
    graph->nodes_left--;
    bool sized = nodes->op->kind == activity->kind;
    struct gt_record record = {
        .queue_id = graph->record.queue_id,
        .begin_ns = activity->begin_ns,
        .end_ns = activity->end_ns,
        .size = sized ? activity->size : 0,
        .launch = {.weight = 1, .group_size = sized ? activity->group_size : 0},
    };
    gt_complete(nodes->op, &record);
}

static void match_node(const struct gt_activity *activity)
{
    /* A record too many must not be taken for the first of the graph's next launch. */
    static uint32_t complete[REMEMBERED_GRAPH_LAUNCHES];
    uint32_t *remembered = &complete[activity->correlation % REMEMBERED_GRAPH_LAUNCHES];
    if (*remembered == activity->correlation)
        return;
    struct gt_awaited *graph = find(key_of(GT_OP_GRAPH, activity->graph, 0, 0), activity);
    if (!graph)
        return;
    if (!graph->correlation)
        note_latest(graph, activity);
    graph->correlation = activity->correlation;
    graph->spoilt |= !activity->begin_ns;
    struct gt_record *span = &graph->record;
    span->begin_ns = gt_min(span->begin_ns ?: UINT64_MAX, activity->begin_ns);
    span->end_ns = gt_max(span->end_ns, activity->end_ns);
    complete_node(graph, activity);
    if (!graph->nodes_left && !graph->inexact) {
        *remembered = activity->correlation;
        gt_stop_awaiting(graph);
    }
}

/* A record without times goes to the collector as it is, to be counted as invalid. */
void gt_match_activity(const struct gt_activity *activity)
{
    if (activity->graph) {
        match_node(activity);
        return;
    }
    struct gt_awaited *launch =
        find(key_of(activity->kind, activity->stream, activity->name_hash, activity->size),
             activity)
            ?: find(key_of(activity->kind, activity->stream, 0, activity->size), activity);
    if (!launch)
        return;
    launch->record.begin_ns = activity->begin_ns;
    launch->record.end_ns = activity->end_ns;
    launch->record.launch.group_size = activity->group_size;
    note_latest(launch, activity);
    gt_stop_awaiting(launch);
}
