/* Each op's totals, with a time for the launches that were counted but not timed. Those are taken
 * to last as long as its recent timed ones. Estimates are added interval by interval and never
 * revised, so no total goes down. Python parses this file, and owns the array of ops. */
#ifndef GT_OP_TIMES_H
#define GT_OP_TIMES_H

#include "reader/reader.h"

/* No figure goes beyond 2 to this power, either way. A few can then be added without a check. */
enum {
    GT_FIGURE_BITS = 60
};

/* What a checkpoint keeps of an op. */
struct gt_op_figures {
    int64_t launches;
    int64_t bytes;
    int64_t timed;
    int64_t timed_ns;
    int64_t forgone; /* Launches whose record was invalid, set aside, or lost with a collector. */
    int64_t estimated;
    int64_t estimated_ns;
    double mean_ns;
    /* An earlier collector, whose checkpoint is gone, has accounted for the time of these. */
    int64_t untimed_before;
    int64_t awaited_before;
};

struct gt_op_time {
    uint8_t kind; /* 0 until the op is known. */
    uint8_t device;
    bool in_graph;
    bool sampled; /* Its timed launches can stand for the others. */
    bool changed;
    bool name_changed; /* Only ever in the first of its namesakes. */
    /* The ops of one device, kind and name are a chain. The last one's next is the first. */
    uint32_t first_namesake;
    uint32_t next_namesake;
    /* Launches whose record has not come. It is negative if another op's loss was placed here. */
    int64_t awaited;
    int64_t doubtful;    /* Those of them whose record may have been lost with a collector. */
    int64_t pending;     /* Untimed launches that could have an estimate, and have none yet. */
    int64_t promised;    /* Launches that were chosen for timing. */
    int64_t discarded;   /* Those of them whose record was invalid, or set aside. */
    int64_t written_off; /* Those whose record will not come, so that they are estimated. */
    int64_t earlier_timed;
    int64_t earlier_timed_ns;
    struct gt_op_figures figures;
};

/* The totals of one name: see `Work`. */
struct gt_work {
    uint32_t first_namesake;
    int64_t launches;
    int64_t bytes;
    int64_t timed;
    int64_t estimated;
    int64_t in_graphs;
    int64_t time_ns;
    int64_t timed_in_graphs;
};

/* One device's. Times, and the last two flags, are of kernels and graphs alone. */
struct gt_interval {
    int64_t awaited;
    int64_t estimated_ns; /* Newly. */
    int64_t pending_ns;   /* The estimate for the launches left pending. */
    uint32_t work_count;
    uint32_t usual_count; /* So many come first, and are kernels that have a time. */
    bool any_timed;
    bool any_untimed;
};

/* Sets `launched_on` for each device on which more was launched. */
void gt_op_times_update(struct gt_op_time *ops, const struct gt_op_harvest *harvested,
                        uint32_t count, bool leave_out_the_past, bool *launched_on);

/* After a change to `written_off` or `doubtful`. */
void gt_op_times_recount(struct gt_op_time *ops, uint32_t count);

/* Estimates, and gives the totals of each name that changed. `work` has room for `count`. With
 * `is_final`, an earlier collector has made the last estimates. */
struct gt_interval gt_op_times_close(struct gt_op_time *ops, uint32_t count, uint32_t device,
                                     uint64_t unfinished, bool is_final, struct gt_work *work);

#endif
