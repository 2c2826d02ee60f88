/* The span that a thread is working for, as OpenTelemetry's thread context (OTEP 4947) gives it.
 *
 * A publisher is any loaded object that exports the thread-local pointer `otel_thread_ctx_v1`.
 */
#ifndef GT_THREAD_CONTEXT_H
#define GT_THREAD_CONTEXT_H

#include "base.h"

/* Their bytes are in W3C's order. */
struct gt_span_ids {
    uint64_t trace[2];
    uint64_t span;
};

/* Looks through the objects loaded since the last call, for one thread at a time. A publisher may
 * take until after the return to come into use. Waits for it for `patience_ns` at most. */
void gt_find_publishers(uint64_t patience_ns);

/* False unless this thread is under a sampled span. Takes no lock. A thread's first call may
 * allocate, as its first use of any library's thread-local variable does. */
bool gt_read_thread_context(struct gt_span_ids *ids);

#endif
