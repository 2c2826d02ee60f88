/* The part of the GPU that aqlprofile's commands drive. */
#ifndef SIM_PROFILER_H
#define SIM_PROFILER_H

#include "pm4.h"
#include "sim.h"

/* counters.c */
void counters_run(const struct queue *queue, const struct pm4_packet *packet,
                  const struct pm4_command *command);
void counters_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet);
void counters_kernel_ends(const struct queue *queue);

/* pm4.c */
void pm4_run(const struct queue *queue, const struct pm4_packet *packet);
/* Around each kernel, on its queue's thread. `name` is empty for ROCr's own. */
void pm4_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet,
                       const char *name);
void pm4_kernel_ends(const struct queue *queue);

/* trace.c */
void trace_start(const struct queue *queue, const uint64_t arguments[]);
void trace_marker(const struct queue *queue, const uint64_t arguments[]);
void trace_stop(const struct queue *queue, const uint64_t arguments[]);
void trace_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet,
                         const char *name);
void trace_kernel_ends(const struct queue *queue);

#endif
