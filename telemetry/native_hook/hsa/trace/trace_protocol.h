/* What `gputap thread-trace` and the hook say in a call (core/calls.h). The command's copy is
 * collector/thread_trace/protocol.py. Any change to either raises the version, which like
 * GT_TRACE_FAILED keeps its place. */
#ifndef GT_HSA_TRACE_PROTOCOL_H
#define GT_HSA_TRACE_PROTOCOL_H

#include <stdint.h>

enum {
    GT_TRACE_VERSION = 1,
    GT_TRACE_MAX_CU = 15,
    GT_TRACE_ALL_SIMDS = 0xf,
    GT_TRACE_MIN_BUFFER_MIB = 8, /* aqlprofile wants 128 KiB for each shader engine. */
    GT_TRACE_MAX_BUFFER_MIB = 2048,
    GT_TRACE_MAX_TIMEOUT_S = 86400,
    GT_TRACE_MAX_ENGINES = 64,
    GT_TRACE_MAX_CODE_OBJECTS = 4096,
};

struct gt_trace_request {
    uint32_t version;
    uint32_t op; /* Stands for every op of its name and device. */
    uint32_t cu, simd_mask, buffer_mib;
    uint32_t timeout_s; /* For a launch, and again for its end. */
};

/* The hook's messages, in their order. */
enum gt_trace_message {
    GT_TRACE_FAILED = 1, /* Text: the cause and the remedy. It may come at any time, and is last. */
    GT_TRACE_ARMED,      /* The next launch will be traced. */
    GT_TRACE_PASSED_OVER, /* Text: why a launch was not. */
    GT_TRACE_LAUNCHED,    /* gt_trace_launch. */
    GT_TRACE_ENGINE,      /* A piece of the data of the shader engine with this number. */
    /* These four are numbered with a marker's id, from 1. */
    GT_TRACE_CODE_OBJECT, /* gt_trace_code_object, and then its URI. */
    GT_TRACE_ELF,         /* A piece of what is now where its file was. */
    GT_TRACE_IMAGE,       /* A piece of what was loaded, with which to check that. */
    GT_TRACE_UNLOADED,    /* Those pieces cannot be trusted. */
    GT_TRACE_DONE,        /* Its number is of gt_trace_flag. */
};

enum gt_trace_flag {
    GT_TRACE_BUFFER_FILLED = 1,
    GT_TRACE_OWN_CODE_ONLY = 2, /* The queue had no room for the other code objects' markers. */
};

struct gt_trace_launch {
    uint32_t grid[3], workgroup[3];
};

struct gt_trace_code_object {
    uint64_t address; /* As in its marker: where the ELF's address 0 is on the GPU. */
    uint64_t size;
    uint64_t image_start; /* The ELF's address of the first byte loaded. */
};

#endif
