/* Finds the launch that a record belongs to.
 *
 * Only CUPTI's records of API calls would say, and they cost more than all the rest. But a stream
 * runs in order, as do the launches of one graph, so it is the oldest that looks the same. */
#include "cuda/hash.h"
#include "ledger.h"

enum {
    BUCKETS = 8192,
    REMEMBERED_GRAPH_LAUNCHES = 256,
    /* More than can be waiting for their turn in other threads' buffers. */
    MOST_PASSED_OVER = 128,
};

static TAILQ_HEAD(bucket, gt_awaited) buckets[BUCKETS];

/* `what` is a kernel's name hash or a copy's direction, and otherwise 0. */
static uint64_t key_of(enum gt_op_kind kind, uint64_t source, uint64_t what, uint64_t size)
{
    return gt_hash_mix(gt_hash_mix(gt_hash_mix(gt_hash_mix(1, kind), source), what), size);
}

static void file_under(uint64_t key, struct gt_awaited *launch)
{
    struct bucket *bucket = &buckets[key % BUCKETS];
    launch->key = key;
    if (TAILQ_EMPTY(bucket))
        TAILQ_INIT(bucket);
    TAILQ_INSERT_TAIL(bucket, launch, in_bucket);
}

static void move_to(uint64_t key, struct gt_awaited *launch)
{
    TAILQ_REMOVE(&buckets[launch->key % BUCKETS], launch, in_bucket);
    file_under(key, launch);
}

void gt_index_awaited(struct gt_awaited *launch)
{
    enum gt_op_kind kind = launch->op->kind;
    uint64_t what = kind == GT_OP_KERNEL ? gt_name_hash_of(launch->op) : launch->op->direction;
    file_under(key_of(kind, launch->source, what, launch->record.size), launch);
}

void gt_stop_awaiting(struct gt_awaited *launch)
{
    if (!launch->answered)
        TAILQ_REMOVE(&buckets[launch->key % BUCKETS], launch, in_bucket);
    launch->answered = true;
}

static bool came_after(const struct gt_awaited *launch, const struct gt_activity *activity)
{
    return activity->begin_ns &&
           activity->begin_ns + GT_CUPTI_SLACK_NS < launch->record.launch.dispatch_ns;
}

/* The work of a stream that has ended may still run. */
static bool ended_before(const struct gt_awaited *launch, const struct gt_activity *activity)
{
    return launch->finished_ns && launch->finished_ns + GT_CUPTI_SLACK_NS < activity->begin_ns &&
           launch->mark.generation == gt_load(&launch->mark.stream->generation);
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
    struct gt_awaited *passed = NULL;
    uint32_t passed_over = 0;
    for (struct gt_awaited *launch = TAILQ_FIRST(&buckets[key % BUCKETS]), *next; launch;
         launch = next) {
        next = TAILQ_NEXT(launch, in_bucket);
        enum gt_verdict verdict = gt_load_acquire(&launch->verdict);
        if (launch->key != key || verdict == GT_REFUSED)
            continue;
        if (came_after(launch, activity))
            break;
        bool possible = !ended_before(launch, activity);
        if (possible && (verdict != GT_ACCEPTED || !was_passed(launch, activity)))
            return launch;
        /* After many drops, every search would otherwise pass them all. */
        if (++passed_over > MOST_PASSED_OVER)
            move_to(gt_hash_mix(key, (uintptr_t)launch), launch);
        else if (possible)
            passed = launch; /* Launches from several threads can overtake each other. */
    }
    return passed;
}

/* The first of a launch's records tells its correlation, under which it is filed for the rest. */
static struct gt_awaited *find_graph(const struct gt_activity *activity)
{
    uint64_t key = key_of(GT_OP_GRAPH, activity->graph, 0, activity->correlation + UINT64_C(1));
    struct gt_awaited *graph = TAILQ_FIRST(&buckets[key % BUCKETS]);
    while (graph && graph->key != key)
        graph = TAILQ_NEXT(graph, in_bucket);
    if (!graph && (graph = find(key_of(GT_OP_GRAPH, activity->graph, 0, 0), activity))) {
        move_to(key, graph);
        note_latest(graph, activity);
    }
    return graph;
}

static void match_node(const struct gt_activity *activity)
{
    /* The rest of a launch that is not awaited must not be taken for the graph's next. */
    static uint32_t closed[REMEMBERED_GRAPH_LAUNCHES];
    uint32_t *remembered = &closed[activity->correlation % REMEMBERED_GRAPH_LAUNCHES];
    struct gt_awaited *graph = *remembered == activity->correlation ? NULL : find_graph(activity);
    if (graph) {
        struct gt_record *span = &graph->record;
        graph->spoilt |= !activity->begin_ns;
        span->begin_ns = gt_min(span->begin_ns ?: UINT64_MAX, activity->begin_ns);
        span->end_ns = gt_max(span->end_ns, activity->end_ns);
        gt_complete_node(graph, activity);
        if (graph->nodes_left || graph->inexact)
            return;
        gt_stop_awaiting(graph);
    }
    *remembered = activity->correlation;
}

/* A record without times goes to the collector as it is, to be counted as invalid. */
void gt_match_activity(const struct gt_activity *activity)
{
    if (activity->graph) {
        match_node(activity);
        return;
    }
    uint64_t what = activity->kind == GT_OP_KERNEL ? activity->name_hash : activity->direction;
    /* Once the segment's tables are full, new kernels are counted without their names. */
    struct gt_awaited *launch =
        find(key_of(activity->kind, activity->stream, what, activity->size), activity)
            ?: find(key_of(activity->kind, activity->stream, 0, activity->size), activity);
    if (!launch)
        return;
    launch->record.begin_ns = activity->begin_ns;
    launch->record.end_ns = activity->end_ns;
    launch->record.launch.group_size = activity->group_size;
    note_latest(launch, activity);
    gt_stop_awaiting(launch);
}
