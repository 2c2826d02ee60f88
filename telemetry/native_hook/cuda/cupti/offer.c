#include "offer.h"

#include <stdlib.h>

#include "buffers.h"
#include "core/map.h"
#include "cuda/census.h"
#include "ledger.h"
#include "library.h"
#include "session.h"
#include "strays.h"

static struct gt_track *find_track(const struct gt_stream *stream)
{
    static struct gt_map tracks;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct gt_track *track = gt_map_get(&tracks, (uintptr_t)stream);
    if (gt_likely(track))
        return track;
    pthread_mutex_lock(&lock);
    if (!(track = gt_map_get(&tracks, (uintptr_t)stream)) && (track = calloc(1, sizeof *track)) &&
        !gt_map_put(&tracks, (uintptr_t)stream, track)) {
        free(track);
        track = NULL;
    }
    pthread_mutex_unlock(&lock);
    return track;
}

/* NULL if CUPTI does not know the stream. Threads that race here store the same values. */
static struct gt_track *track_of(const struct gt_stream *stream, CUstream handle)
{
    struct gt_track *track = find_track(stream);
    uint64_t generation = gt_load(&stream->generation);
    if (!track || gt_load_acquire(&track->named_in) == generation + 1)
        return track;
    CUcontext context = stream->context->handle;
    uint32_t device, id;
    if (gt_cupti.cuptiGetDeviceId(context, &device) != GT_CUPTI_SUCCESS ||
        gt_cupti.cuptiGetStreamIdEx(context, handle, false, &id) != GT_CUPTI_SUCCESS)
        return NULL;
    gt_store(&track->id, gt_cupti_stream_id(device, id));
    gt_store_release(&track->named_in, generation + 1);
    return track;
}

static struct gt_awaited *prepare(struct gt_launch *launch, struct gt_track *track, size_t node_ops)
{
    struct gt_awaited *awaited = launch->awaited = gt_new_awaited(node_ops);
    if (!awaited) {
        gt_expect_strays();
        return NULL;
    }
    awaited->op = launch->op;
    awaited->track = track;
    awaited->mark = gt_mark(launch->stream);
    awaited->record.queue_id = gt_load(&launch->stream->queue->id);
    awaited->record.launch = (struct gt_launch_detail){.weight = 1, .dispatch_ns = gt_now_ns()};
    awaited->record.launch.parent = gt_adopt(gt_current_parent());
    gt_promise(launch->op, 1);
    return awaited;
}

static void enter(struct gt_awaited *awaited)
{
    gt_enter_awaited(awaited);
    gt_cupti_has_work();
}

GT_RARE void gt_withhold_copies(const struct gt_stream *stream)
{
    GT_KEEP_ERRNO;
    struct gt_track *track = find_track(stream);
    if (track)
        gt_store(&track->batched_in, gt_load(&stream->generation) + 1);
}

static bool is_withheld(const struct gt_launch *launch, const struct gt_track *track)
{
    return launch->op->kind == GT_OP_COPY &&
           gt_load(&track->batched_in) == gt_load(&launch->stream->generation) + 1;
}

GT_RARE bool gt_offer_launch(struct gt_launch *launch, CUstream handle, uint64_t size)
{
    GT_KEEP_ERRNO;
    struct gt_track *track = gt_cupti_records() ? track_of(launch->stream, handle) : NULL;
    if (!track || is_withheld(launch, track))
        return false;
    struct gt_awaited *awaited = prepare(launch, track, 0);
    if (!awaited)
        return false;
    awaited->source = gt_load(&track->id);
    awaited->record.size = size;
    enter(awaited);
    return true;
}

static uint64_t nodes_of(const struct gt_census *census)
{
    uint64_t nodes = 0;
    for (size_t i = 0; census && i < census->count; i++)
        nodes += census->tallies[i].nodes;
    return nodes;
}

GT_RARE bool gt_offer_graph(struct gt_launch *launch, CUstream handle, CUgraphExec exec,
                            const struct gt_census *census)
{
    GT_KEEP_ERRNO;
    struct gt_track *track = gt_cupti_records() ? track_of(launch->stream, handle) : NULL;
    uint64_t nodes = nodes_of(census);
    uint32_t id;
    /* A graph is known only by the records of its nodes. */
    if (!track || !nodes || gt_cupti.cuptiGetGraphExecId(exec, &id) != GT_CUPTI_SUCCESS)
        return false;
    struct gt_awaited *awaited = prepare(launch, track, census->count);
    if (!awaited)
        return false;
    awaited->source = id;
    awaited->inexact = census->inexact;
    awaited->nodes_left = nodes;
    uint64_t kernels = 0;
    for (size_t i = 0; i < census->count; i++) {
        const struct gt_tally *tally = &census->tallies[i];
        awaited->nodes[i] = (struct gt_awaited_nodes){tally->op, tally->nodes};
        gt_promise(tally->op, tally->nodes);
        kernels += tally->op->kind == GT_OP_KERNEL ? tally->nodes : 0;
    }
    gt_expect_kernel_records(kernels);
    enter(awaited);
    return true;
}

GT_RARE void gt_close_offer(struct gt_awaited *awaited, uint64_t position)
{
    gt_expect_kernel_records(0);
    awaited->mark.position = position;
    gt_store_release(&awaited->verdict, position ? GT_ACCEPTED : GT_REFUSED);
}
