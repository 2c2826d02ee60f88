/* Times a sampled launch, if that is safe. Between them these settle gt_sample's promise. */
#ifndef GT_CUDA_TIMING_H
#define GT_CUDA_TIMING_H

#include "streams.h"

struct gt_launch {
    struct gt_stream *stream; /* NULL if the launch is not to be counted. */
    struct gt_op *op;
    bool first_of_graph; /* It uploads the graph, which may be slow. */
    struct gt_timer *timer;
    struct gt_awaited *awaited; /* In place of a timer, where CUPTI times it. */
};

/* NULL if the launch goes untimed. Otherwise the stream is held until one of the two below. */
struct gt_timer *gt_timing_begin(const struct gt_launch *launch, CUstream handle,
                                 struct gt_choice choice);

/* The driver accepted the launch, at `position` in its queue. */
void gt_timing_end(struct gt_timer *timer, uint64_t position, uint64_t size, uint32_t group_size);

/* The driver refused it. */
void gt_timing_cancel(struct gt_timer *timer);

#endif
