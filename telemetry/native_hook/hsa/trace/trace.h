/* Thread trace: one launch between a start and a stop packet, at a command's request.
 *
 * The calls' thread makes the packets beforehand, and reads and frees the buffers afterwards. A
 * thread that launches only takes what is ready. Unless a comment says otherwise, a function here
 * is for the calls' thread. One that returns text returns NULL, or why it failed. */
#ifndef GT_HSA_TRACE_H
#define GT_HSA_TRACE_H

#include "hsa/abi/abi_trace.h"
#include "hsa/escorts/aqlprofile.h"
#include "trace_protocol.h"

/* trace_call.c */
void gt_hsa_trace_converse(void);

/* trace.c: the one trace that there can be. */

struct gt_trace_news {
    const char *passed_over;
    bool launched, ended;
    struct gt_trace_launch launch;
};

struct gt_trace_result {
    uint32_t flags;
    struct gt_trace_engine {
        char *bytes; /* The caller frees them, after a failure too. */
        size_t size;
    } engines[GT_TRACE_MAX_ENGINES];
};

const char *gt_hsa_trace_arm(const struct gt_trace_request *request, const struct gt_op *kernel);
/* Fills in `result` when the news is that the trace has ended. */
const char *gt_hsa_trace_follow(struct gt_trace_news *news, struct gt_trace_result *result);
/* Withdraws the trace. Returns true if the GPU has yet to be done with its buffers. */
bool gt_hsa_trace_tidy(void);

/* trace_packets.c: its packets and buffers. They need the runtime, which trace.c sees to. */

enum {
    GT_TRACE_ENABLER,
    GT_TRACE_START,
    GT_TRACE_FIRST_MARKER,
};

struct gt_trace_packets {
    struct gt_hsa_packet *before;
    uint32_t marker_count;
    bool has_enabler;
    struct gt_hsa_packet stop;
};
extern struct gt_trace_packets gt_trace_packets;

/* The value of the signal that the start and stop packets share. */
enum gt_trace_hardware {
    GT_TRACE_STOPPED,
    GT_TRACE_STARTED,
    GT_TRACE_NOT_STARTED,
};

const char *gt_hsa_trace_make(const struct gt_trace_request *request, uint32_t device);
/* Replaces the markers, after listing the code objects as gt_hsa_code_list does. */
const char *gt_hsa_trace_mark(uint64_t only_address);
enum gt_trace_hardware gt_hsa_trace_hardware(void);
const char *gt_hsa_trace_read(struct gt_trace_result *result);
/* Frees everything, of a trace that is half made too. With `in_use`, not what the GPU may touch. */
void gt_hsa_trace_free(bool in_use);

/* own_queue.c: runs a packet, and waits a while for its signal to reach 0. */
void gt_hsa_run_on_own_queue(uint64_t agent, const struct gt_hsa_packet *packet);

/* code_objects.c */

struct gt_code_object {
    struct gt_trace_code_object place;
    uint64_t executable;
    /* The program may have freed either since, so only the kernel may read them. */
    const void *elf, *image;
    uint64_t elf_size;
    char *uri;
    bool unloaded;
};

/* Lists those loaded on `agent`; unless it is 0, only the one that holds `only_address`. */
bool gt_hsa_code_list(uint64_t agent, uint64_t only_address);
void gt_hsa_code_forget(void);
/* NULL past the last. A marker's id is the index plus one. */
const struct gt_code_object *gt_hsa_code_at(uint32_t index);
/* For any thread: whether code has been loaded or unloaded since it was listed. */
bool gt_hsa_code_has_changed(void);

#endif
