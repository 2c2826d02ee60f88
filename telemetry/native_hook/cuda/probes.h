/* Asks the driver whether a stream that has stood still is idle. A probe adds nothing to the
 * stream: even an event could order work that the program left unordered. */
#ifndef GT_CUDA_PROBES_H
#define GT_CUDA_PROBES_H

#include "streams.h"

/* Probes a few of the context's streams that are due. Needs the context's `polling`. */
void gt_probe_streams(struct gt_context *context);

bool gt_is_being_probed(const struct gt_stream *stream);

/* Waits for a probe that is in the driver. Call it once a capture has been counted, or a stream
 * forgotten, since no probe that would do harm begins after that. */
void gt_await_probe(void);

#endif
