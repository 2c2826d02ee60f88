/* CUPTI's records, read into one shape and onto our clock. For one thread at a time. */
#ifndef GT_CUPTI_ACTIVITY_H
#define GT_CUPTI_ACTIVITY_H

#include "buffers.h"
#include "ring_abi.h"

/* How far CUPTI's times, once converted, may be from ours. */
#define GT_CUPTI_SLACK_NS (20 * GT_MILLISECOND)

struct gt_activity {
    enum gt_op_kind kind;
    enum gt_direction direction;
    const char *name;
    uint64_t name_hash; /* 0 unless it is a kernel. */
    uint64_t size;      /* Bytes, or blocks. */
    uint32_t group_size;
    uint64_t begin_ns, end_ns; /* Both 0 if they cannot be true. */
    uint64_t stream;           /* See gt_cupti_stream_id. */
    uint32_t graph;            /* The executable graph that ran it, or 0. */
    uint32_t correlation;      /* The same for all that one call launched. */
};

static inline uint64_t gt_cupti_stream_id(uint32_t device, uint32_t stream)
{
    return (uint64_t)device << 32 | stream;
}

/* Call before each round of buffers. The first call must come before any work is recorded. */
void gt_compare_clocks(void);

void gt_each_activity(const struct gt_buffer *buffer, void (*visit)(const struct gt_activity *));

/* What `name_hash` is for a launch of this op. */
uint64_t gt_name_hash_of(const struct gt_op *op);

#endif
