/* Copies and fills that return when they are done, and so are timed on the host's clock. */
#include "copies.h"

struct blocking_call {
    struct gt_op *op;
    uint64_t bytes;
    struct gt_choice choice;
    uint64_t begin_ns;
};

static struct blocking_call begin_blocking(struct gt_op *op, uint64_t bytes)
{
    struct gt_choice choice = gt_choose(op);
    return (struct blocking_call){op, bytes, choice, choice.weight ? gt_now_ns() : 0};
}

static gt_hsa_status end_blocking(const struct blocking_call *call, gt_hsa_status status)
{
    if (status != GT_HSA_STATUS_SUCCESS) {
        if (call->choice.weight)
            gt_withdraw(call->op);
        return status;
    }
    gt_count(call->op, NULL, call->bytes);
    if (call->choice.weight) {
        uint64_t end_ns = gt_now_ns();
        struct gt_record record = {
            .begin_ns = call->begin_ns,
            .end_ns = end_ns,
            .size = call->bytes,
            .launch = {.weight = call->choice.weight,
                       .parent = call->choice.parent,
                       .dispatch_ns = call->begin_ns,
                       .complete_ns = end_ns},
        };
        gt_complete(call->op, &record);
    }
    return status;
}

static gt_hsa_status on_memory_copy(void *destination, const void *source, size_t bytes)
{
    if (!gt_counting() || !bytes)
        return gt_hsa.memory_copy(destination, source, bytes);
    struct gt_op *op = gt_hsa_copy_op(gt_hsa_locate((uintptr_t)destination, GT_HOST),
                                      gt_hsa_locate((uintptr_t)source, GT_HOST), 0, bytes);
    struct blocking_call call = begin_blocking(op, bytes);
    return end_blocking(&call, gt_hsa.memory_copy(destination, source, bytes));
}

static gt_hsa_status on_amd_memory_fill(void *destination, uint32_t word, size_t count)
{
    if (!gt_counting() || !count)
        return gt_hsa.amd_memory_fill(destination, word, count);
    uint32_t device = gt_hsa_locate((uintptr_t)destination, GT_HOST);
    uint64_t bytes = count * sizeof word;
    struct blocking_call call =
        begin_blocking(gt_fill_op(device == GT_HSA_HIDDEN_GPU ? GT_HOST : device, 0, bytes), bytes);
    return end_blocking(&call, gt_hsa.amd_memory_fill(destination, word, count));
}

void gt_hsa_attach_blocking_copies(void)
{
    GT_HSA_REPLACE(memory_copy);
    GT_HSA_REPLACE(amd_memory_fill);
}
