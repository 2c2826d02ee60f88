#include "activity.h"

#include <string.h>

#include "core/producer.h"
#include "cuda/hash.h"
#include "library.h"

enum {
    /* Short of where the segment cuts an overlong name. */
    HASHED_BYTES = GT_MAX_STRING_BYTES - 64,
    REMEMBERED_NAMES = 1024,
};

/* CUPTI could be told to use our clock, but a later profiler would then get it too. */
static uint64_t offset_ns, earliest_ns, latest_ns;

/* CUPTI's clock is the wall clock, which can be stepped. Short of that the offset is left alone, so
 * that work which ran in order stays in order. */
void gt_compare_clocks(void)
{
    uint64_t best_gap_ns = UINT64_MAX, best_ns = offset_ns, now_ns = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t before_ns = gt_now_ns(), theirs_ns;
        int result = gt_cupti.cuptiGetTimestamp(&theirs_ns);
        now_ns = gt_now_ns();
        if (result == GT_CUPTI_SUCCESS && now_ns - before_ns < best_gap_ns) {
            best_gap_ns = now_ns - before_ns;
            best_ns = before_ns + best_gap_ns / 2 - theirs_ns;
        }
    }
    if (gt_min(best_ns - offset_ns, offset_ns - best_ns) > best_gap_ns)
        offset_ns = best_ns;
    earliest_ns = earliest_ns ?: gt_max(now_ns, GT_SECOND + 1) - GT_SECOND;
    latest_ns = now_ns + GT_CUPTI_SLACK_NS;
}

static void set_times(struct gt_activity *activity, uint64_t start, uint64_t end)
{
    uint64_t begin_ns = start + offset_ns, end_ns = end + offset_ns;
    if (start && earliest_ns <= begin_ns && begin_ns <= end_ns && end_ns <= latest_ns) {
        activity->begin_ns = begin_ns;
        activity->end_ns = end_ns;
    }
}

/* 0 for no name. */
static uint64_t hash_name(const char *name, size_t length)
{
    uint64_t hash = length > 0;
    for (size_t i = 0; i < gt_min(length, HASHED_BYTES); i++)
        hash = gt_hash_mix(hash, (uint8_t)name[i]);
    return hash;
}

uint64_t gt_name_hash_of(const struct gt_op *op)
{
    static uint64_t hashes[GT_MAX_OPS];
    uint64_t *hash = &hashes[gt_op_number(op)];
    if (!*hash) {
        size_t length;
        const char *name = gt_op_name(op, &length);
        *hash = hash_name(name, length);
    }
    return *hash;
}

/* A kernel's records share its name. Addresses are trusted for one round, since a name may be freed
 * when its kernel is unloaded. */
static uint64_t hash_shared_name(const char *name)
{
    static struct remembered {
        const char *name;
        uint64_t hash, round;
    } names[REMEMBERED_NAMES];
    struct remembered *entry = &names[gt_hash_mix(1, (uintptr_t)name) % REMEMBERED_NAMES];
    if (entry->name != name || entry->round != latest_ns)
        *entry = (struct remembered){name, hash_name(name, strlen(name)), latest_ns};
    return entry->hash;
}

static enum gt_direction direction_of(uint8_t copy_kind)
{
    switch (copy_kind) {
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return GT_HOST_TO_DEVICE;
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return GT_DEVICE_TO_HOST;
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return GT_HOST_TO_HOST;
    case GT_CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return GT_PEER_TO_PEER;
    default:
        return GT_DEVICE_TO_DEVICE;
    }
}

/* Every kind of record has these fields, in places of its own. */
#define READ(activity, op_kind, record, its_size)                                                  \
    do {                                                                                           \
        (activity)->kind = op_kind;                                                                \
        (activity)->size = its_size;                                                               \
        (activity)->stream = gt_cupti_stream_id((record)->deviceId, (record)->streamId);           \
        (activity)->graph = (record)->graphId;                                                     \
        (activity)->correlation = (record)->correlationId;                                         \
        set_times(activity, (record)->start, (record)->end);                                       \
    } while (0)

static bool read_record(const void *record, struct gt_activity *activity)
{
    const struct gt_cupti_kernel *kernel = record;
    const struct gt_cupti_copy *copy = record;
    const struct gt_cupti_peer_copy *peer_copy = record;
    const struct gt_cupti_fill *fill = record;
    switch (*(const uint32_t *)record) {
    case GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        READ(activity, GT_OP_KERNEL, kernel,
             (uint64_t)kernel->gridX * kernel->gridY * kernel->gridZ);
        activity->group_size = (uint32_t)kernel->blockX * kernel->blockY * kernel->blockZ;
        activity->name = kernel->name ?: "";
        activity->name_hash = hash_shared_name(activity->name);
        return true;
    case GT_CUPTI_ACTIVITY_KIND_MEMCPY:
        READ(activity, GT_OP_COPY, copy, copy->bytes);
        activity->direction = direction_of(copy->copyKind);
        return true;
    case GT_CUPTI_ACTIVITY_KIND_MEMCPY2:
        READ(activity, GT_OP_COPY, peer_copy, peer_copy->bytes);
        activity->direction = GT_PEER_TO_PEER;
        return true;
    case GT_CUPTI_ACTIVITY_KIND_MEMSET:
        READ(activity, GT_OP_FILL, fill, fill->bytes);
        return true;
    default:
        return false;
    }
}

void gt_each_activity(const struct gt_buffer *buffer, void (*visit)(const struct gt_activity *))
{
    void *record = NULL;
    while (buffer->filled && gt_cupti.cuptiActivityGetNextRecord(buffer->memory, buffer->filled,
                                                                 &record) == GT_CUPTI_SUCCESS) {
        struct gt_activity activity = {0};
        if (read_record(record, &activity))
            visit(&activity);
    }
}
