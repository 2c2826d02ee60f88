/* A stand-in for libcuda.so.1, with three devices.
 *
 * Streams run in order on a simulated clock, which catches up at each call, so durations are exact
 * however the test is scheduled. What would crash or corrupt a real program ends this one with
 * status 70. Every exported function is called under one lock, which waiting gives up.
 */
#ifndef STUB_H
#define STUB_H

#include <stdlib.h>
#include <string.h>

#include "base.h"
#include "cuda/abi.h"

#define API __attribute__((visibility("default"))) CUresult

#define INVALID_VALUE ((CUresult)1)
#define INVALID_CONTEXT ((CUresult)201)
#define INVALID_HANDLE ((CUresult)400)
#define NOT_FOUND ((CUresult)500)
#define ILLEGAL_ADDRESS ((CUresult)700)
#define CAPTURE_UNSUPPORTED ((CUresult)900)
#define CAPTURE_INVALIDATED ((CUresult)901)

struct CUctx_st {
    CUdevice ordinal;
    int retained;
    bool alive;
    unsigned life; /* Rises when the context ends, as a primary one may do many times. */
    CUstream legacy;
    CUresult fault; /* Once set, nothing more runs, and calls repeat it. */
};

/* Sleeps for as many milliseconds as this variable says, to widen a race. */
void linger(const char *variable);

struct CUstream_st {
    CUcontext context;
    struct work *first, *last;
    uint64_t free_at_ns;
    CUgraph capture;
    bool capture_invalidated;
    bool lent_to_graphics;
    CUstream next;
};

struct CUgraphNode_st {
    CUgraphNodeType type;
    uint64_t duration_ns;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    CUgraphNode next;
    CUgraphExec exec; /* With `child`, for the launch of a whole graph. */
    bool faults;
};

struct CUgraph_st {
    CUgraphNode nodes; /* Newest first. */
    uint64_t duration_ns;
};

/* For the stub CUPTI. Both are called under the driver's lock. */
struct stub_observer {
    void *(*submitted)(CUstream stream, const struct CUgraphNode_st *node);
    void (*finished)(void *ticket, uint64_t end_ns);
};

/* Also brings the streams up to date, as any call does. */
API stub_observe(const struct stub_observer *observer);
API stub_find_stream(CUstream handle, CUstream *stream);

int lock_driver(void);
void unlock_driver(int *unused);
#define LOCKED __attribute__((cleanup(unlock_driver), unused)) int locked = lock_driver()

_Noreturn void violation(const char *what);
CUcontext current_context(void);

/* NULL without a current context. `handle` may be one of the default streams. */
CUstream find_stream(CUstream handle);
void advance_streams(void);
void wait_for_stream(CUstream stream);
void wait_for_context(CUcontext context);
void drop_streams(CUcontext context);

/* Runs the node on the stream, or adds it to the stream's capture. */
CUresult submit(CUstream handle, struct CUgraphNode_st node);
void add_node(CUgraph graph, struct CUgraphNode_st node);

/* 0 for pageable memory. */
CUmemorytype type_of(CUdeviceptr address);
CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream, bool blocking);

/* For calls that a capture in global mode forbids to every thread that is not relaxed. */
bool breaks_capture(void);
extern bool launches_block;

#endif
