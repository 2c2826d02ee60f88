#include "core/shortage.h"

#include <string.h>

#include "core/segment.h"

/* A program may fail in a tight loop, with very many allocations live. */
#define ALLOWANCE_NS (50 * GT_MILLISECOND)
#define LIFETIME_PER_SPENT 1000

static uint64_t spent_ns;

bool gt_shortage_may_survey(void)
{
    uint64_t lifetime_ns = gt_now_ns() - gt_segment.header->started_ns;
    return spent_ns <= ALLOWANCE_NS + lifetime_ns / LIFETIME_PER_SPENT;
}

/* A size that has been pushed out never returns, so the counts of those that stay are whole. */
void gt_shortage_tally(struct gt_shortage *draft, uint64_t bytes)
{
    draft->live_allocations++;
    size_t place = 0;
    while (place < GT_LARGEST_SIZES && draft->largest_bytes[place] > bytes)
        place++;
    if (place == GT_LARGEST_SIZES)
        return;
    if (draft->largest_bytes[place] != bytes) {
        for (size_t i = GT_LARGEST_SIZES - 1; i > place; i--) {
            draft->largest_bytes[i] = draft->largest_bytes[i - 1];
            draft->largest_counts[i] = draft->largest_counts[i - 1];
        }
        draft->largest_bytes[place] = bytes;
        draft->largest_counts[place] = 0;
    }
    draft->largest_counts[place]++;
}

static uint64_t kernels_launched(uint32_t device)
{
    uint64_t launches = 0;
    for (uint32_t i = 0, count = gt_op_count(); i < count; i++) {
        const struct gt_op *op = &gt_segment.ops[i];
        if (op->kind == GT_OP_KERNEL && (device == GT_HOST || op->device == device))
            launches += gt_load(&op->launches);
    }
    return launches;
}

static void store_whole(struct gt_shortage *shared, const struct gt_shortage *draft)
{
    uint64_t sequence = gt_load(&shared->sequence) | 1;
    gt_store(&shared->sequence, sequence);
    for (size_t offset = sizeof sequence; offset < sizeof *draft; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)draft + offset, sizeof word);
        gt_store_release((uint64_t *)((char *)shared + offset), word);
    }
    gt_store_release(&shared->sequence, sequence + 1);
}

void gt_shortage_publish(struct gt_shortage *draft, const struct gt_allocation *refused,
                         uint64_t begin_ns)
{
    const struct gt_memory_totals *totals =
        &gt_segment.devices[refused->device].memory[refused->kind];
    draft->at_ns = begin_ns;
    draft->kind = refused->kind;
    draft->requested_bytes = refused->bytes;
    draft->free_bytes = refused->free_bytes;
    draft->live_bytes = gt_load(&totals->live_bytes);
    draft->peak_bytes = gt_load(&totals->peak_bytes);
    draft->kernels = kernels_launched(refused->device);
    store_whole(&gt_segment.shortages[refused->device], draft);
    spent_ns += gt_now_ns() - begin_ns;
}

void gt_shortage_granted(const struct gt_allocation *allocation)
{
    struct gt_shortage *shared = &gt_segment.shortages[allocation->device];
    if (gt_load(&shared->sequence) && shared->kind == allocation->kind)
        gt_raise(&shared->granted_bytes, allocation->bytes);
}
