/* The memory that CUPTI writes its records to. */
#ifndef GT_CUPTI_BUFFERS_H
#define GT_CUPTI_BUFFERS_H

#include "abi.h"
#include "base.h"

/* For CUPTI to call, on any thread. */
gt_cupti_lend gt_lend_buffer;
gt_cupti_return gt_return_buffer;

/* Of the graph that this thread is about to launch, and 0 afterwards. A buffer that one launch
 * fills holds back no other, so it can be large, which saves CUPTI many requests. */
void gt_expect_kernel_records(uint64_t count);

struct gt_buffer {
    uint8_t *memory;
    size_t bytes, filled;
    uint64_t lent_ns, closed_ns;
    struct gt_buffer *next, **link;
};

struct gt_loans {
    struct gt_buffer *returned; /* A list, oldest first. Free each with gt_free_buffer. */
    uint64_t oldest_ns; /* When the oldest of the rest was lent; UINT64_MAX if none is out. */
    uint64_t closed_ns; /* It holds nothing launched after this; 0 if that is not yet known. */
    uint64_t room;      /* The most records that the rest can hold. */
    uint64_t called_ns; /* When CUPTI last asked for a buffer or gave one back. */
};

/* Call after a flush that began at `flushed_ns`. */
struct gt_loans gt_collect_buffers(uint64_t flushed_ns);
void gt_free_buffer(struct gt_buffer *buffer);

/* From now on, CUPTI drops what it records. */
void gt_stop_lending(void);

#endif
