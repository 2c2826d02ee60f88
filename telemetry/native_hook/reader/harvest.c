/* Puts the hook's totals and the reader's aggregates where Python can take its time over them. */
#include <string.h>

#include "reader/state.h"

void gt_copy_words(void *to, const void *from, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
        uint64_t word = gt_load_acquire((const uint64_t *)((const char *)from + offset));
        memcpy((char *)to + offset, &word, sizeof word);
    }
}

static void harvest_header(struct gt_reader *reader)
{
    const struct gt_header *shared = gt_shared_header(reader);
    struct gt_harvest *harvest = &reader->harvest;
    size_t fixed = offsetof(struct gt_header, level);
    harvest->header = reader->header;
    gt_copy_words((char *)&harvest->header + fixed, (char *)shared + fixed, sizeof *shared - fixed);
    harvest->invalid = reader->invalid;
    harvest->not_kept = reader->not_kept;
}

static void harvest_devices(struct gt_reader *reader)
{
    const struct gt_device *shared = gt_shared(reader, reader->header.layout.devices);
    for (uint32_t i = 0; i < reader->device_count; i++) {
        struct gt_device_state *device = reader->devices[i];
        device->harvest = (struct gt_device_harvest){
            .busy_ns = device->busy.total,
            .long_busy_ns = device->long_busy.total,
            .last_end_ns = gt_busy_last_end(&device->busy),
            .kernel_duration = device->kernel_duration,
            .queue_delay = device->queue_delay,
        };
        gt_copy_words(&device->harvest.totals, &shared[i], sizeof shared[i]);
        reader->harvest.devices[i] = &device->harvest;
    }
    reader->harvest.device_count = reader->device_count;
}

static struct gt_suspects read_suspects(struct gt_reader *reader, const struct gt_queue *queue,
                                        uint64_t oldest_ns)
{
    struct gt_suspects suspects = {0};
    uint32_t count = gt_load_acquire(&queue->suspect_count);
    for (uint32_t i = 0; i < gt_min(count, GT_SUSPECTS); i++) {
        uint32_t op = gt_load_acquire(&queue->suspects[i]);
        if (op < reader->op_count && reader->ops[op].fold.totals.kind != 0) {
            gt_introduce_op(reader, op);
            suspects.ops[suspects.count++] = op;
        }
    }
    suspects.complete = count > 0 && suspects.count == count;
    /* If the queue has moved meanwhile, these may be the suspects for another launch. */
    bool moved = gt_load(&queue->suspect_count) != count || gt_load(&queue->oldest_ns) != oldest_ns;
    return moved ? (struct gt_suspects){0} : suspects;
}

static void harvest_queues(struct gt_reader *reader)
{
    struct gt_table table = reader->header.layout.queues;
    const struct gt_queue *queues = gt_shared(reader, table);
    for (uint32_t i = 1; i < gt_min(reader->harvest.header.queue_count, table.capacity); i++) {
        const struct gt_queue *queue = &queues[i];
        uint32_t id = gt_load_acquire(&queue->id), index = gt_load(&queue->device);
        if (id == 0 || index >= reader->device_count)
            continue;
        struct gt_device_harvest *device = &reader->devices[index]->harvest;
        uint64_t submitted = gt_load(&queue->submitted), oldest_ns = gt_load(&queue->oldest_ns);
        device->unfinished += submitted - gt_min(gt_load(&queue->finished), submitted);
        if (oldest_ns && (device->oldest_ns == 0 || oldest_ns < device->oldest_ns)) {
            device->oldest_ns = oldest_ns;
            device->suspects = read_suspects(reader, queue, oldest_ns);
        }
    }
}

static void harvest_ops(struct gt_reader *reader)
{
    const struct gt_op *shared = gt_shared(reader, reader->header.layout.ops);
    reader->harvest.op_count = 0;
    for (uint32_t i = 0; i < reader->op_count; i++) {
        struct gt_op_state *op = &reader->ops[i];
        struct gt_op *totals = &op->fold.totals;
        /* In this order, so that launches never to be timed are not overcounted for a moment. */
        uint64_t dropped = gt_load_acquire(&shared[i].dropped);
        uint64_t launches = gt_load_acquire(&shared[i].launches);
        uint64_t promised = gt_load(&shared[i].promised);
        op->changed |= launches != totals->launches || promised != totals->promised ||
                       dropped != totals->dropped;
        if (totals->kind == 0 || !op->changed)
            continue;
        reader->harvest.launches_dropped += dropped - totals->dropped;
        totals->dropped = dropped;
        totals->launches = launches;
        totals->promised = promised;
        totals->bytes = gt_load(&shared[i].bytes);
        struct gt_op_harvest *news = &reader->harvest.ops[reader->harvest.op_count++];
        *news = op->fold;
        news->gained = news->timed - op->harvested;
        news->gained_ns = news->timed_ns - op->harvested_ns;
        op->harvested = news->timed;
        op->harvested_ns = news->timed_ns;
        op->fold.others = op->fold.others_ns = 0;
        op->fold.long_samples = (struct gt_long_samples){0};
        op->fold.favoured = 0;
        op->slow_from_ns = 0;
        op->changed = false;
        op->introduced = true;
    }
}

static void hand_over(struct gt_harvest *harvest, const struct gt_record *records, uint32_t *count)
{
    if (*count)
        memcpy(harvest->records + harvest->record_count, records, *count * sizeof *records);
    harvest->record_count += *count;
    *count = 0;
}

static void harvest_records(struct gt_reader *reader)
{
    reader->harvest.record_count = 0;
    hand_over(&reader->harvest, reader->kept, &reader->kept_count);
    for (size_t kind = 0; kind < GT_COUNT(reader->slowest); kind++)
        hand_over(&reader->harvest, reader->slowest[kind].records, &reader->slowest[kind].count);
}

const struct gt_harvest *gt_reader_harvest(struct gt_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    gt_mapping_enter(&reader->mapping);
    /* First, since an op is published before any counter of it. */
    uint32_t counters = gt_load_acquire(&gt_shared_header(reader)->counter_count);
    gt_learn_tables(reader);
    harvest_ops(reader);
    gt_harvest_counters(reader, counters);
    harvest_header(reader);
    harvest_devices(reader);
    gt_harvest_shortages(reader);
    gt_harvest_place(reader);
    gt_harvest_exponential(reader);
    harvest_queues(reader);
    harvest_records(reader);
    gt_harvest_children(reader);
    gt_harvest_tape(reader);
    bool intact = gt_mapping_leave(&reader->mapping);
    pthread_mutex_unlock(&reader->lock);
    return intact ? &reader->harvest : NULL;
}
