/* This process's segment, as the parts of the producer share it. */
#ifndef GT_SEGMENT_H
#define GT_SEGMENT_H

#include "core/producer.h"
#include "core/ring.h"
#include "core/settings.h"

struct gt_segment {
    struct gt_header *header;
    uint64_t size;
    struct gt_layout layout; /* Our own copy: no index is taken from shared memory. */
    char *strings;
    struct gt_device *devices;
    struct gt_shortage *shortages;
    struct gt_op *ops;
    struct gt_queue *queues;
    struct gt_counter *counters;
    struct gt_parent *parents;
    struct gt_ring ring;
};

extern struct gt_segment gt_segment;

/* Returns false, having warned, if the process cannot be traced. */
bool gt_segment_create(const struct gt_settings *settings, const char *source);

/* For a forked child, which does not inherit the mapping: puts private memory in its place, so
 * that a pointer kept from before the fork is harmless. */
void gt_segment_detach(void);

/* Writes the record of a memory or queue call, unless the level is off. */
static inline void gt_report_call(const struct gt_record *record)
{
    if (gt_counting() && !gt_ring_write(&gt_segment.ring, record))
        gt_add(&gt_segment.header->lost[GT_LOSS_RING_FULL], 1);
}

/* guest.c */
bool gt_only_our_threads_remain(void);

/* identity.c: fills in who this process is. */
void gt_describe_process(struct gt_header *header, const char *source);

/* tables.c. Returns the string, or 0 if it does not fit. */
uint64_t gt_string(const char *text, size_t length);
void gt_tables_init(void);
uint32_t gt_op_count(void);

/* sampler.c: sets each op's stride from its launches in the `elapsed_ns` since the last call. */
void gt_sampler_init(uint32_t sample_cost_ns, uint64_t budget_ppm);
void gt_sampler_adapt(uint64_t elapsed_ns, uint64_t budget_ppm);
void gt_sampler_learn(const struct gt_op *op, uint64_t duration_ns);
uint64_t gt_sampler_usual_ns(const struct gt_op *op); /* 0 if it is not known. */
/* Pays for a sample outside the lottery, if more than this share of the allowance is left. */
bool gt_sampler_favour(uint32_t percent_left);

#define GT_HEARTBEAT_NS (100 * GT_MILLISECOND)

#endif
