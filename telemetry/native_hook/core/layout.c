#include "core/layout.h"

static struct gt_table place(uint64_t *end, uint64_t capacity, size_t entry_bytes)
{
    struct gt_table table = {.offset = (*end + 127) & ~UINT64_C(127), .capacity = capacity};
    *end = table.offset + capacity * entry_bytes;
    return table;
}

struct gt_layout gt_plan_layout(uint64_t size)
{
    struct gt_layout layout = {0};
    uint64_t end = sizeof(struct gt_header);
    if (size == GT_NOTE_BYTES) {
        layout.strings = (struct gt_table){.offset = end, .capacity = size - end};
        return layout;
    }
    /* At 8 MiB: 8,192 ops, with 256 bytes of name for each. */
    uint64_t ops = gt_min(size / 1024, GT_MAX_OPS);
    layout.devices = place(&end, GT_MAX_DEVICES, sizeof(struct gt_device));
    layout.shortages = place(&end, GT_MAX_DEVICES, sizeof(struct gt_shortage));
    layout.ops = place(&end, ops, sizeof(struct gt_op));
    layout.queues = place(&end, gt_min(ops / 8, GT_MAX_QUEUES), sizeof(struct gt_queue));
    layout.counters = place(&end, gt_min(ops / 2, GT_MAX_COUNTERS), sizeof(struct gt_counter));
    layout.standstills = place(&end, layout.queues.capacity, sizeof(struct gt_standstill));
    layout.faults = place(&end, GT_MAX_DEVICES, sizeof(struct gt_fault));
    uint64_t parents = UINT64_C(1) << (63 - __builtin_clzll(gt_min(ops / 2, GT_MAX_PARENTS)));
    layout.parents = place(&end, parents, sizeof(struct gt_parent));
    layout.strings = place(&end, ops * (GT_MAX_STRING_TABLE_BYTES / GT_MAX_OPS), 1);
    layout.lanes = place(&end, GT_MAX_LANES, sizeof(struct gt_lane));
    layout.read_positions = place(&end, GT_MAX_LANES, sizeof(uint64_t));
    layout.records = place(&end, 0, sizeof(struct gt_record));

    /* The ring gets the rest, as 32 to 64 lanes. */
    uint64_t records = (size - end) / sizeof(struct gt_record), lane_records = 1;
    while (records / lane_records > GT_MAX_LANES)
        lane_records *= 2;
    layout.lanes.capacity = layout.read_positions.capacity = records / lane_records;
    layout.records.capacity = layout.lanes.capacity * lane_records;
    return layout;
}
