/* AMD's aqlprofile library, which writes the commands that read counters and trace threads, and
 * parses what they leave behind. Its user finds the memory and submits the packets.
 *
 * Names are the library's own, under a prefix. */
#ifndef GT_HSA_AQLPROFILE_H
#define GT_HSA_AQLPROFILE_H

#include "hsa/abi/abi_aqlprofile.h"
#include "hsa/hook.h"

/* aqlprofile.c */

/* Loads the library. Returns NULL, or a clause that says why it cannot be used. It takes the
 * dynamic linker's lock, so it is not for a thread that holds a queue. */
const char *gt_aql_open(void);
/* NULL unless gt_aql_open has succeeded and the library has the symbol. */
void *gt_aql_symbol(const char *name);
/* What to say of a library that lacks one. */
extern const char gt_aql_too_old[];

/* Around every call to the library, which guards only some of its own state. */
void gt_aql_lock(void);
void gt_aql_unlock(void);

/* With the lock held, before a call that takes one of the runtime's agents. The library lists
 * those once, and crashes on the agents of a runtime that was shut down and started again. */
bool gt_aql_may_name_agents(void);

/* Makes one of the library's packets ready for a queue. It waits for everything before it, but
 * what follows waits for it only if that has the barrier bit too. `signal` may be 0. */
struct gt_hsa_packet gt_aql_packet(const struct gt_hsa_packet *made, uint64_t signal);

/* The packet that lets a queue's kernels be measured, or NULL. Takes the lock. */
const struct gt_hsa_packet *gt_aql_enabler(uint64_t agent);

/* `in_use` if a queue that outlives the runtime may yet run such a packet. */
void gt_aql_detach(bool in_use);

/* aql_thread.c */
/* While attaching. */
bool gt_aql_start_thread(void);
/* Takes the lock. No call may be made until this has been true. */
bool gt_aql_thread_is_free(void);
/* Takes the lock, has that thread run `function`, and waits for it. */
void gt_aql_call(void (*function)(void *), void *argument);

/* aql_buffers.c: the library's memory callbacks. They take a gt_aql_buffers as their last argument,
 * which starts as {agent}. */
struct gt_aql_buffers {
    uint64_t agent;
    uint32_t count;
    void *held[8];
};
/* Aligned to a page. What the host can reach is zeroed. */
gt_hsa_status gt_aql_allocate(void **address, uint64_t bytes, uint32_t flags, void *buffers);
/* Does nothing. The library never calls it after a failure, and does call it while the process
 * exits, when the GPU may still be writing. */
void gt_aql_free(void *address, void *buffers);
gt_hsa_status gt_aql_copy(void *to, const void *from, size_t bytes, void *buffers);
/* Frees them all: after a failure, or once the packets are deleted and the GPU is done. */
void gt_aql_release(struct gt_aql_buffers *buffers);

#endif
