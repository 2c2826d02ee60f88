/* The parts of the hook that follow memory, copies and fills. */
#ifndef GT_HSA_MEMORY_H
#define GT_HSA_MEMORY_H

#include "abi.h"
#include "core/producer.h"

/* agents.c */
struct gt_hsa_pool {
    uint32_t device;
    uint32_t flags; /* gt_memory_flag */
};
void gt_hsa_attach_agents(void);
void gt_hsa_detach_agents(void);
/* GT_HOST for whatever is not a GPU. */
uint32_t gt_hsa_device(uint64_t agent);
/* NULL if `handle` is neither a pool nor a region. */
const struct gt_hsa_pool *gt_hsa_pool(uint64_t handle);

/* memory.c */
void gt_hsa_attach_memory(void);
void gt_hsa_detach_memory(void);

/* copies.c */
void gt_hsa_attach_copies(struct gt_hsa_table *amd);
void gt_hsa_detach_copies(void);
/* The application is about to destroy a signal, which may be one that it gave to a copy. */
void gt_hsa_copies_forget_signal(uint64_t handle);

/* blits.c: the kernels with which HIP copies and fills. */
struct gt_hsa_blit;
/* NULL unless the kernel is one of them. `name` is unterminated. The result lasts for good. */
const struct gt_hsa_blit *gt_hsa_blit_named(uint64_t symbol, const char *name, size_t length);
/* The op and bytes of one launch of it, which the GPU has not started. Never NULL. */
struct gt_op *gt_hsa_blit_op(const struct gt_hsa_blit *blit, const struct gt_hsa_packet *dispatch,
                             uint32_t device, uint64_t *bytes);

#endif
