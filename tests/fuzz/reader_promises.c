/* What reader.h promises of a harvest, and Python relies on. */
#include "reader_fuzzer.h"

static bool is_known(const struct gt_harvest *harvest, const struct gt_op_time *times, uint32_t op)
{
    return op < harvest->header.layout.ops.capacity && times[op].kind;
}

static void check_records(const struct gt_harvest *harvest, const struct gt_op_time *times,
                          const struct gt_record *records, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct gt_record record = records[i];
        assert(record.type && record.type <= GT_RECORD_UNMAP && record.begin_ns <= record.end_ns);
        if (record.type == GT_RECORD_LAUNCH)
            assert(is_known(harvest, times, record.launch.op) &&
                   record.launch.parent <= harvest->parent_count);
        else
            assert(record.device < harvest->device_count);
    }
}

void check_harvest(struct gt_reader *reader, const struct gt_harvest *harvest,
                   struct gt_op_time *times)
{
    static char text[GT_MAX_STRING_BYTES];
    const struct gt_layout *layout = &reader->header.layout;
    assert(harvest->op_count <= layout->ops.capacity);
    for (uint32_t i = 0; i < harvest->op_count; i++) {
        uint32_t index = harvest->ops[i].index;
        struct gt_op op = harvest->ops[i].totals;
        assert(op.kind && op.kind <= GT_OP_FILL && op.device < harvest->device_count);
        if (!times[index].kind)
            times[index] = (struct gt_op_time){op.kind, op.device, .sampled = !op.flags,
                                               .first_namesake = index, .next_namesake = index};
        gt_reader_string(reader, op.name, text);
    }
    for (uint32_t i = 0; i < harvest->counter_count; i++)
        assert(is_known(harvest, times, harvest->counters[i].op));
    for (uint32_t i = 0; i < harvest->device_count; i++) {
        struct gt_suspects suspects = harvest->devices[i]->suspects;
        for (uint32_t j = 0; j < suspects.count; j++)
            assert(is_known(harvest, times, suspects.ops[j]));
    }
    check_records(harvest, times, harvest->records, harvest->record_count);
    check_records(harvest, times, harvest->taped, harvest->taped_count);
}
