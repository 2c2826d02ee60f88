/* The AMD hook: how its parts see the runtime and each other.
 *
 * A replacement for an entry forwards the call, records it, and returns the runtime's own result.
 * A forked child inherits the replacements, so each checks gt_active() before it takes a lock.
 */
#ifndef GT_HSA_HOOK_H
#define GT_HSA_HOOK_H

#include "core/map.h"
#include "core/producer.h"
#include "hsa/abi/abi.h"
#include "hsa/memory/memory.h"

/* load.c */

/* The entries as we found them. The runtime's public symbols would come back to ours. */
extern struct gt_hsa_api {
#define GT_HSA_PLAIN_FIELD(result, table, index, name, ...) result (*name)(__VA_ARGS__);
#define GT_HSA_FIELD(...) GT_HSA_PLAIN_FIELD(gt_hsa_status, __VA_ARGS__)
    GT_HSA_ENTRIES(GT_HSA_FIELD) GT_HSA_PLAIN_ENTRIES(GT_HSA_PLAIN_FIELD)
} gt_hsa;

/* Where they are in the runtime's tables. */
extern struct gt_hsa_slots {
#define GT_HSA_PLAIN_SLOT(result, table, index, name, ...) result (**name)(__VA_ARGS__);
#define GT_HSA_SLOT(...) GT_HSA_PLAIN_SLOT(gt_hsa_status, __VA_ARGS__)
    GT_HSA_ENTRIES(GT_HSA_SLOT) GT_HSA_PLAIN_ENTRIES(GT_HSA_PLAIN_SLOT)
} gt_hsa_slots;

#define GT_HSA_REPLACE(name) (*gt_hsa_slots.name = on_##name)

/* Replaces an entry that came with the AMD table's `step`, and returns what was there. NULL if
 * this runtime lacks it. */
void *gt_hsa_replace_newer(struct gt_hsa_table *amd, uint32_t step, size_t index, void *with);

/* Which entries a tool that was loaded before us has replaced. */
extern struct gt_hsa_other_tool {
    bool creates_queues;
    bool destroys_queues;
    bool copies;
} gt_hsa_other_tool;

/* Each part attaches in hsa_init. It detaches in hsa_shut_down, after which handles are reused. */

/* kernels.c */
void gt_hsa_attach_kernels(void);
void gt_hsa_detach_kernels(void);
/* One queue's cache of its launches' ops. It starts zeroed. */
struct gt_hsa_recent_kernels {
    struct gt_hsa_recent_kernel {
        uint64_t address;
        uint64_t work_items;
        uint64_t epoch; /* Of the loaded code. */
        struct gt_op *op;
    } entries[256];
};
/* Never NULL. Sets `bytes` for a copy or fill. */
struct gt_op *gt_hsa_kernel_op(struct gt_hsa_recent_kernels *recent,
                               const struct gt_hsa_packet *dispatch, uint32_t device,
                               uint64_t *bytes);

/* code_objects.c */
void gt_hsa_code_loaded(void);
/* With 0, all of it. */
void gt_hsa_code_unloaded(uint64_t executable);

/* queues.c */
void gt_hsa_attach_queues(struct gt_hsa_table *amd);
void gt_hsa_detach_queues(void);

/* waits.c */
void gt_hsa_attach_waits(struct gt_hsa_table *amd);

/* signals.c */
void gt_hsa_attach_signals(void);
void gt_hsa_detach_signals(void);
/* A copy on `device` is about to be given this signal of the application's. */
void gt_hsa_signal_given_to_copy(uint64_t handle, uint32_t device);

#endif
