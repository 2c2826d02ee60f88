/* The kinds of call that entry_points.h sorts the driver's entry points into.
 *
 * A row of the table fills the fields above the blank line. Those below start as zero and carry
 * state from gt_before_KIND to gt_after_KIND. A stream here is never null. Both functions run in
 * every process that reaches a wrapper, traced or not.
 */
#ifndef GT_CUDA_CALLS_H
#define GT_CUDA_CALLS_H

#include "copy_ends.h"
#include "forecast.h"
#include "launch.h"

#define GT_BEFORE(kind) void gt_before_##kind(struct gt_##kind##_call *call)
#define GT_AFTER(kind) void gt_after_##kind(struct gt_##kind##_call *call, CUresult result)

#define GT_AROUND(kind)                                                                            \
    GT_BEFORE(kind);                                                                               \
    GT_AFTER(kind)
#define GT_ONLY_BEFORE(kind)                                                                       \
    static inline void gt_after_##kind(struct gt_##kind##_call *call, CUresult result)             \
    {                                                                                              \
        (void)call, (void)result;                                                                  \
    }                                                                                              \
    GT_BEFORE(kind)
#define GT_ONLY_AFTER(kind)                                                                        \
    static inline void gt_before_##kind(struct gt_##kind##_call *call)                             \
    {                                                                                              \
        (void)call;                                                                                \
    }                                                                                              \
    GT_AFTER(kind)

/* binding.c */

struct gt_lookup_call {
    const char *name;
    void **found;
    CUresult (*ask)(const char *, void **, int, cuuint64_t, CUdriverProcAddressQueryResult *);
    CUresult (*ask_v1)(const char *, void **, int, cuuint64_t);
};
GT_ONLY_AFTER(lookup);

/* kernels.c */

struct gt_kernel_call {
    CUfunction function;
    CUstream stream;
    struct gt_shape shape;

    struct gt_launch launch;
    const gt_forecast *next;
};
GT_AROUND(kernel);

struct gt_unload_call {};
GT_ONLY_BEFORE(unload);

/* multi_device.c */

struct gt_multi_device_call {
    const CUDA_LAUNCH_PARAMS *launches;
    unsigned count;

    struct gt_stream *streams[GT_MAX_DEVICES];
};
GT_AROUND(multi_device);

/* capture.c */

struct gt_begin_capture_call {};
GT_AROUND(begin_capture);

struct gt_end_capture_call {
    CUstream stream;

    bool was_capturing;
};
GT_AROUND(end_capture);

/* graphics.c */

struct gt_begin_graphics_call {};
GT_AROUND(begin_graphics);

struct gt_end_graphics_call {};
GT_ONLY_AFTER(end_graphics);

/* graphs.c */

struct gt_instantiate_call {
    const CUgraphExec *exec;
    CUgraph graph;
    bool update;
};
GT_ONLY_AFTER(instantiate);

struct gt_graph_call {
    CUgraphExec exec;
    CUstream stream;

    const struct gt_census *census;
    struct gt_launch launch;
};
GT_AROUND(graph);

struct gt_destroy_graph_call {
    CUgraphExec exec;
};
GT_ONLY_BEFORE(destroy_graph);

/* graph_edits.c */

struct gt_edit_graph_call {
    CUgraphExec exec;
    CUgraphNode node;
    /* With none of these, the edit is one that cannot be followed. */
    const CUDA_KERNEL_NODE_PARAMS_v1 *kernel_v1;
    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel;
    const CUDA_MEMCPY3D *copy;
    const CUDA_MEMSET_NODE_PARAMS *fill;
    const CUgraphNodeParams *any;
    const unsigned *enabled;
};
GT_ONLY_AFTER(edit_graph);

/* copies.c */

struct gt_copy_call {
    struct gt_copy copy;
    CUstream stream;
    bool blocking;

    struct gt_launch launch;
    struct gt_stream_mark drains;
    uint64_t begin_ns;
};
GT_AROUND(copy);

struct gt_copy_batch_call {
    struct gt_copy_batch batch;
    CUstream stream;

    struct gt_launch launch;
};
GT_AROUND(copy_batch);

/* fills.c */

struct gt_fill_call {
    CUdeviceptr address;
    uint64_t bytes;
    CUstream stream;
    bool blocking;

    struct gt_launch launch;
    uint64_t begin_ns;
};
GT_AROUND(fill);

/* memory.c */

struct gt_allocate_call {
    const void *address; /* Where the address is, once the call has succeeded. */
    uint64_t bytes;
    const size_t *pitch; /* With `rows`, gives the size after padding. */
    uint64_t rows;
    enum gt_memory_kind kind;
    uint32_t flags;
    CUstream stream; /* Null unless the allocation is stream-ordered. */
    bool from_pool;
    bool array; /* Left out unless it has a size. */

    uint64_t begin_ns;
};
GT_AROUND(allocate);

struct gt_free_call {
    uint64_t address;
    uint32_t flags;

    struct gt_claim *claim;
    uint64_t begin_ns;
};
GT_AROUND(free);

/* physical_memory.c */

struct gt_create_physical_call {
    const CUmemGenericAllocationHandle *handle;
    uint64_t bytes;
    const CUmemAllocationProp *properties;

    uint64_t begin_ns;
};
GT_AROUND(create_physical);

struct gt_retain_physical_call {
    const CUmemGenericAllocationHandle *handle;
};
GT_ONLY_AFTER(retain_physical);

struct gt_release_physical_call {
    CUmemGenericAllocationHandle handle;

    struct physical *claimed;
    uint64_t begin_ns;
};
GT_AROUND(release_physical);

struct gt_map_call {
    uint64_t address;
    uint64_t bytes;
    CUmemGenericAllocationHandle handle;
};
GT_ONLY_AFTER(map);

struct gt_unmap_call {
    uint64_t address;
    uint64_t bytes;

    struct mapping *claimed;
    uint64_t begin_ns;
};
GT_AROUND(unmap);

/* streams.c */

struct gt_create_stream_call {
    const CUstream *stream;
};
GT_ONLY_AFTER(create_stream);

struct gt_destroy_stream_call {
    CUstream stream;
};
GT_ONLY_BEFORE(destroy_stream);

/* waits.c */

struct gt_stream_wait_call {
    CUstream stream;
    bool blocking;

    struct gt_stream_mark drains;
    uint64_t begin_ns;
};
GT_AROUND(stream_wait);

struct gt_event_wait_call {
    uint64_t begin_ns;
};
GT_AROUND(event_wait);

struct gt_context_wait_call {
    CUcontext handle; /* Null for the current one. */

    struct gt_context *context;
    uint64_t ticket;
    uint64_t begin_ns;
};
GT_AROUND(context_wait);

/* teardown.c */

struct gt_retain_primary_call {
    CUdevice device;
    const CUgreenCtx *green; /* If the call makes one. */

    bool locked;
};
GT_AROUND(retain_primary);

struct gt_release_primary_call {
    CUdevice device;
    bool reset;

    bool locked;
    struct gt_context *context;
};
GT_AROUND(release_primary);

struct gt_end_context_call {
    CUcontext handle;
    bool detach;

    struct gt_context *context;
};
GT_AROUND(end_context);

struct gt_end_green_call {
    CUgreenCtx green;

    struct gt_end_context_call own;
    struct gt_release_primary_call primary;
};
GT_AROUND(end_green);

#endif
