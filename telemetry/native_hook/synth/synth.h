/* A made-up GPU behind the real producer, for the demo, the load generator and tests. It does
 * what a hook does, with times that its caller invents. Python parses this file. */
#ifndef GT_SYNTH_H
#define GT_SYNTH_H

#include <stdbool.h>
#include <stddef.h>

#include "ring_abi.h"

bool gt_synth_start(uint32_t sample_cost_ns);
uint32_t gt_synth_device(const char *uuid, const char *model);
struct gt_queue *gt_synth_open_queue(uint32_t device);
void gt_synth_close_queue(struct gt_queue *queue);
struct gt_op *gt_synth_named_op(enum gt_op_kind kind, uint32_t device, const char *name,
                                size_t length);
struct gt_op *gt_synth_copy_op(uint32_t device, enum gt_direction direction, uint64_t bytes,
                               bool pageable);
void gt_synth_waited(uint32_t device, uint64_t duration_ns);

/* A launch that has already ended. */
void gt_synth_launch(struct gt_op *op, struct gt_queue *queue, uint64_t dispatch_ns,
                     uint64_t begin_ns, uint64_t end_ns, uint64_t size);

void gt_synth_capacity(uint32_t device, uint64_t bytes);
void gt_synth_allocate(uint32_t device, enum gt_memory_kind kind, uint64_t address, uint64_t bytes,
                       enum gt_outcome outcome);
void gt_synth_free(uint64_t address);

/* Launches `kernels` kernels over the `ops` in turn, starting with launch number `first`. With a
 * period, launch n ends no sooner than n + 1 periods after `start_ns`. */
void gt_synth_flood(struct gt_op **ops, uint32_t op_count, struct gt_queue *queue, uint64_t first,
                    uint64_t kernels, uint64_t start_ns, double period_ns);

#endif
