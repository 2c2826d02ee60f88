/* Follows the totals of hardware counters. */
#include "reader/state.h"

/* A writer holds an entry for a few instructions, unless it has stalled or died there. */
#define ATTEMPTS 4

static void learn_counters(struct gt_reader *reader, const struct gt_counter *shared,
                           uint32_t count)
{
    for (; reader->counter_count < count; reader->counter_count++) {
        uint32_t index = reader->counter_count, op = gt_load(&shared[index].op);
        bool valid = op < reader->op_count && reader->ops[op].fold.totals.kind == GT_OP_KERNEL;
        reader->invalid += !valid;
        reader->counters[index] = (struct gt_counter_state){
            .valid = valid, .last = {.name = gt_load(&shared[index].name), .op = op}};
    }
}

/* Returns whether there was a pair that belongs together, and that follows from the last. */
static bool advance(struct gt_counter_harvest *last, const struct gt_counter *shared)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t sequence = gt_load_acquire(&shared->sequence), sum = gt_load_acquire(&shared->sum);
        if (sequence % 2 || sequence != gt_load(&shared->sequence))
            continue;
        if (sequence / 2 <= last->samples || sum < last->sum)
            return false;
        last->samples = sequence / 2;
        last->sum = sum;
        return true;
    }
    return false;
}

void gt_harvest_counters(struct gt_reader *reader, uint32_t count)
{
    struct gt_table table = reader->header.layout.counters;
    const struct gt_counter *shared = gt_shared(reader, table);
    learn_counters(reader, shared, gt_min(count, table.capacity));
    reader->harvest.counter_count = 0;
    for (uint32_t i = 0; i < reader->counter_count; i++) {
        struct gt_counter_state *counter = &reader->counters[i];
        struct gt_counter_harvest before = counter->last;
        if (!counter->valid || !advance(&counter->last, &shared[i]))
            continue;
        gt_introduce_op(reader, before.op);
        reader->harvest.counters[reader->harvest.counter_count++] = (struct gt_counter_harvest){
            .name = before.name,
            .op = before.op,
            .samples = counter->last.samples - before.samples,
            .sum = counter->last.sum - before.sum,
        };
    }
}
