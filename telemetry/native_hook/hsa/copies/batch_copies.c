/* hsa_amd_memory_async_batch_copy, which runtimes newer than 7.2 have. Its copies may share a
 * signal and be merged, so they are counted and never timed. */
#include "copies.h"

static gt_hsa_status (*batch_copy)(const struct gt_hsa_copy_op *, uint32_t, uint32_t,
                                   const uint64_t *);
static bool layout_is_known;

static void count_copy(const void *destination, uint32_t to, const void *source, uint32_t from,
                       uint64_t bytes)
{
    if (bytes)
        gt_count(gt_hsa_async_copy_op(destination, to, source, from, GT_OP_UNTIMED, bytes), NULL,
                 bytes);
}

static void count_entry(const struct gt_hsa_copy_op *op, uint32_t entry)
{
    bool listed = op->num_entries, one_source = !listed || op->type == GT_HSA_COPY_OP_BROADCAST;
    uint32_t to = gt_hsa_device(listed ? op->dst_agent_list[entry] : op->dst_agent);
    uint32_t from = gt_hsa_device(op->src_agent);
    const void *destination = listed ? op->dst_list[entry] : op->dst;
    const void *source = one_source ? op->src : op->src_list[entry];
    uint64_t bytes = one_source ? op->size : op->size_list[entry];

    /* An indirect address tells where a pointer is, and not where the bytes are. */
    if (op->type >= GT_HSA_COPY_OP_INDIRECT_SRC)
        destination = source = NULL;
    count_copy(destination, to, source, from, bytes);
    if (op->type == GT_HSA_COPY_OP_SWAP)
        count_copy(source, from, destination, to, listed ? bytes : op->dst_size);
}

static void note_uncounted(void)
{
    static bool noted;
    if (!gt_exchange(&noted, true))
        gt_note(GT_NOTE_COPIES, "some batched copies are not counted, since this ROCm describes "
                                "them in a way that gputap does not know");
}

static bool is_known(const struct gt_hsa_copy_op *ops, uint32_t count)
{
    return layout_is_known && ops && count && ops->version == GT_HSA_COPY_OP_VERSION;
}

static uint32_t gpu_of(const struct gt_hsa_copy_op *op)
{
    uint32_t from = gt_hsa_device(op->src_agent);
    if (from != GT_HOST || op->type > GT_HSA_COPY_OP_INDIRECT_SRCDST || !op->dst_agent)
        return from;
    return gt_hsa_device(op->num_entries ? op->dst_agent_list[0] : op->dst_agent);
}

/* The header has a batch share one signal, but HIP gives each copy its own. At every level, since
 * one may be on loan to a kernel's timer from before. */
static void give_signals(const struct gt_hsa_copy_op *ops, uint32_t count)
{
    for (const struct gt_hsa_copy_op *op = ops; op < ops + count; op++) {
        uint64_t signal = op->completion_signal;
        if (!signal || (op > ops && signal == op[-1].completion_signal))
            continue;
        gt_copy_signal_pass(signal);
        gt_hsa_signal_given_to_copy(signal, gt_counting() ? gpu_of(op) : GT_HOST);
    }
}

static void count_batch(const struct gt_hsa_copy_op *ops, uint32_t count)
{
    for (const struct gt_hsa_copy_op *op = ops; op < ops + count; op++) {
        if (op->type > GT_HSA_COPY_OP_INDIRECT_SRCDST)
            note_uncounted();
        else
            for (uint32_t entry = 0; entry < gt_max(op->num_entries, 1); entry++)
                count_entry(op, entry);
    }
}

static gt_hsa_status on_batch_copy(const struct gt_hsa_copy_op *ops, uint32_t count,
                                   uint32_t wait_count, const uint64_t *waits)
{
    if (!gt_active())
        return batch_copy(ops, count, wait_count, waits);
    bool known = is_known(ops, count);
    if (known)
        give_signals(ops, count);
    else /* Its signals may be any, and are about to lose the stamps of their last copies. */
        gt_copy_timers_collect(true);
    gt_hsa_status status = batch_copy(ops, count, wait_count, waits);
    if (status != GT_HSA_STATUS_SUCCESS || !gt_counting())
        return status;
    if (known)
        count_batch(ops, count);
    else
        note_uncounted();
    return status;
}

void gt_hsa_attach_batch_copies(struct gt_hsa_table *amd)
{
    layout_is_known = amd->version.step_id >= GT_HSA_BATCH_COPY_KNOWN_STEP;
    batch_copy =
        gt_hsa_replace_newer(amd, GT_HSA_BATCH_COPY_STEP, GT_HSA_BATCH_COPY_INDEX, on_batch_copy);
}
