/* A gate holds a stream until a launch and the events around it are all queued. Without one, an
 * idle stream stamps the first event at once, and the pair times the host's call as well.
 *
 * It is a word of pinned memory that the stream waits on. A watchdog opens any gate that stays
 * shut, as when the launch behind it blocks until the stream has moved.
 */
#ifndef GT_CUDA_GATE_H
#define GT_CUDA_GATE_H

#include "driver.h"

struct gt_gate {
    uint32_t *word;
    CUdeviceptr word_on_device;
    uint32_t opens_at; /* Only rises, so reusing a gate cannot shut an earlier wait again. */
    uint64_t shut_ns;
    struct gt_gate *next_shut;
};

/* Starts the watchdog. Call once, before shutting any gate. */
bool gt_gates_start(void);

/* Opens every gate, and lets no more be shut. */
void gt_gates_stop(void);

/* While this is above 0, no gate is shut. */
extern uint32_t gt_gate_vetoes;

/* If this succeeds, gt_gate_open must follow. */
bool gt_gate_shut(struct gt_gate *gate, CUstream stream);

/* Returns false if the watchdog had to open it first. */
bool gt_gate_open(struct gt_gate *gate);

#endif
