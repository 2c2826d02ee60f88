/* The parts of the hook that follow memory, copies and fills. */
#ifndef GT_HSA_MEMORY_H
#define GT_HSA_MEMORY_H

#include "core/producer.h"
#include "hsa/abi/abi.h"

/* agents.c */
struct gt_hsa_pool {
    uint32_t device;
    uint32_t flags; /* gt_memory_flag */
    bool cpu_can_read;
};
void gt_hsa_attach_agents(void);
void gt_hsa_detach_agents(void);
/* GT_HOST for whatever is not a GPU. */
uint32_t gt_hsa_device(uint64_t agent);
/* What the whole device has left; 0 if unknown. */
uint64_t gt_hsa_free_bytes(uint32_t device);
/* NULL if `handle` is neither a pool nor a region. */
const struct gt_hsa_pool *gt_hsa_pool(uint64_t handle);
/* Likewise, for a handle that the runtime gave: imported memory may be in a pool that no agent
 * lists. One call at a time. */
const struct gt_hsa_pool *gt_hsa_unlisted_pool(uint64_t handle);

/* places.c */
struct gt_hsa_place {
    uint64_t address;
    uint64_t bytes;
    uint64_t handle; /* Of the virtual memory that is mapped there; otherwise 0. */
    struct gt_hsa_pool pool;
};
/* In place of a device: a GPU that this process cannot see, whose memory another has shared. */
#define GT_HSA_HIDDEN_GPU UINT32_MAX
void gt_hsa_place_add(const struct gt_hsa_place *place);
/* These give the place around `address`, or one of no bytes. Only its start will remove it. */
struct gt_hsa_place gt_hsa_place_at(uint64_t address);
struct gt_hsa_place gt_hsa_place_remove(uint64_t address);
void gt_hsa_places_clear(void);
/* The device whose memory `address` is, or `otherwise` if the runtime does not know. */
uint32_t gt_hsa_locate(uint64_t address, uint32_t otherwise);

/* memory.c */
void gt_hsa_attach_memory(void);
void gt_hsa_detach_memory(void);
enum gt_outcome gt_hsa_outcome(gt_hsa_status status);
/* For a call that asked a pool for memory. */
void gt_hsa_allocated(const struct gt_allocation *allocation, gt_hsa_status status,
                      uint64_t begin_ns);
/* `flags` are added to the pool's. */
struct gt_allocation gt_hsa_allocation(struct gt_hsa_pool pool, uint32_t flags, uint64_t address,
                                       uint64_t bytes);

/* access.c, virtual_memory.c */
void gt_hsa_attach_access(void);
void gt_hsa_attach_virtual_memory(void);
void gt_hsa_detach_virtual_memory(void);

/* copies.c */
void gt_hsa_attach_copies(struct gt_hsa_table *amd);
void gt_hsa_detach_copies(void);
/* For work that is timed only at GT_LEVEL_FULL, lest those times stand for all that follows. */
static inline uint8_t gt_hsa_untimed_unless_full(void)
{
    return gt_load(&gt_current_level) == GT_LEVEL_FULL ? 0 : GT_OP_UNTIMED;
}
/* This thread has pinned so much of the application's own memory. */
void gt_hsa_copies_note_pinning(uint64_t bytes);
/* The op for a copy between two devices' memory. */
struct gt_op *gt_hsa_copy_op(uint32_t to, uint32_t from, uint8_t flags, uint64_t bytes);

/* copy_signals.c */
/* The application is about to destroy a signal, which may be one that it gave to a copy. */
void gt_hsa_copies_forget_signal(uint64_t handle);

/* blits.c: the kernels with which HIP copies and fills. */
struct gt_hsa_blit;
/* NULL unless the kernel is one of them. `name` is unterminated. The result lasts for good. */
const struct gt_hsa_blit *gt_hsa_blit_named(const char *name, size_t length);
/* The op and bytes of one launch of it, which the GPU has not started. Never NULL. */
struct gt_op *gt_hsa_blit_op(const struct gt_hsa_blit *blit, const struct gt_hsa_packet *dispatch,
                             uint32_t device, uint64_t *bytes);

#endif
