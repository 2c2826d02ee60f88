/* The reading side of the ring. ring_abi.h has the protocol. */
#include <stdlib.h>
#include <string.h>

#include "reader/fold.h"

/* One segment's turn, so that a flooded ring, or records made to be slow, cannot starve others. */
#define TURN_NS (2 * GT_MILLISECOND)
#define RECORDS_BETWEEN_LOOKS_AT_THE_CLOCK 1024
/* Records are in their writer's cache, and merging lanes defeats the processor's own guess. */
#define PREFETCH_RECORDS 16
/* How far a device's clock, once converted, may be from ours. */
#define CLOCK_SLACK_NS GT_SECOND

struct cursor {
    uint64_t next_end_ns;
    uint64_t head;
    uint32_t lane;
};

void gt_learn_tables(struct gt_reader *reader)
{
    /* Ops first: a device is published before any op of it. */
    const struct gt_layout *layout = &reader->header.layout;
    struct gt_header *shared = gt_shared_header(reader);
    uint32_t ops = gt_min(gt_load_acquire(&shared->op_count), layout->ops.capacity);
    uint32_t devices = gt_min(gt_load_acquire(&shared->device_count), layout->devices.capacity);

    reader->device_count = gt_max(reader->device_count, devices);
    const struct gt_op *table = gt_shared(reader, layout->ops);
    for (; reader->op_count < ops; reader->op_count++) {
        struct gt_op_harvest *op = &reader->ops[reader->op_count].fold;
        op->index = reader->op_count;
        memcpy(&op->totals, &table[op->index], offsetof(struct gt_op, launches));
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* Or the compiler might check the original. */
        uint8_t kind = op->totals.kind, direction = op->totals.direction;
        if (kind > GT_OP_FILL || op->totals.device >= reader->device_count ||
            (kind == GT_OP_COPY && (direction == 0 || direction > GT_HOST_TO_HOST)))
            op->totals.kind = 0;
    }
}

static const struct gt_record *slot_of(const struct gt_reader *reader, uint32_t lane,
                                       uint64_t position)
{
    const struct gt_record *records = gt_shared(reader, reader->header.layout.records);
    return records + (size_t)lane * reader->lane_records + (position & (reader->lane_records - 1));
}

/* Gives the slots read so far back to the writers. */
static void publish_position(struct gt_reader *reader, uint32_t lane)
{
    uint64_t *positions = gt_shared(reader, reader->header.layout.read_positions);
    gt_store_release(&positions[lane], reader->read_positions[lane]);
    gt_announce_drain(reader);
}

/* Moves the first cursor to its place among the rest, which are in order. */
static void sink(struct cursor *cursors, uint32_t count)
{
    struct cursor moving = cursors[0];
    uint32_t i = 0;
    for (; i + 1 < count && cursors[i + 1].next_end_ns < moving.next_end_ns; i++)
        cursors[i] = cursors[i + 1];
    cursors[i] = moving;
}

/* Returns the first of the cursors, which run in order up to `end`. */
static struct cursor *find_unread_lanes(struct gt_reader *reader, struct cursor *end)
{
    const struct gt_lane *lanes = gt_shared(reader, reader->header.layout.lanes);
    struct cursor *first = end;
    for (uint32_t lane = 0; lane < reader->header.layout.lanes.capacity; lane++) {
        uint64_t head = gt_load_acquire(&lanes[lane].head) >> 1;
        uint64_t position = reader->read_positions[lane];
        if (head - position > reader->lane_records) {
            /* No writer could have done this, so nothing in the lane can be believed. */
            reader->invalid++;
            reader->read_positions[lane] = head;
            publish_position(reader, lane);
        } else if (head != position) {
            *--first = (struct cursor){slot_of(reader, lane, position)->end_ns, head, lane};
            sink(first, end - first);
        }
    }
    return first;
}

/* Folds one record or more: up to `most`, and while they end by `until_ns`. */
static uint64_t fold_run(struct gt_reader *reader, struct cursor *cursor, uint64_t until_ns,
                         uint64_t most)
{
    const struct gt_record *slots = slot_of(reader, cursor->lane, 0);
    uint64_t mask = reader->lane_records - 1, start = reader->read_positions[cursor->lane];
    uint64_t position = start, stop = start + gt_min(cursor->head - start, most);
    do {
        __builtin_prefetch(&slots[(position + PREFETCH_RECORDS) & mask]);
        struct gt_record record = slots[position++ & mask];
        __asm__ volatile("" : "+m"(record)); /* The compiler must not go back to the slot. */
        fold(reader, &record);
    } while (position != stop && slots[position & mask].end_ns <= until_ns);
    if (position != cursor->head)
        cursor->next_end_ns = slots[position & mask].end_ns;
    reader->read_positions[cursor->lane] = position;
    return position - start;
}

static struct gt_turn take_turn(struct gt_reader *reader)
{
    struct cursor cursors[GT_MAX_LANES], *end = cursors + GT_MAX_LANES;
    struct cursor *first = find_unread_lanes(reader, end);
    if (first == end)
        return (struct gt_turn){.caught_up = true};
    /* After the heads, so that every op and time in the records below them is known. */
    gt_learn_tables(reader);
    reader->earliest_ns = gt_max(reader->header.started_ns, CLOCK_SLACK_NS + 1) - CLOCK_SLACK_NS;
    uint64_t began_ns = gt_now_ns();
    reader->latest_ns = began_ns + CLOCK_SLACK_NS;

    uint64_t folded = 0, allowed = RECORDS_BETWEEN_LOOKS_AT_THE_CLOCK;
    while (first < end) {
        if (folded == allowed) {
            if (gt_now_ns() - began_ns > TURN_NS)
                break;
            allowed += RECORDS_BETWEEN_LOOKS_AT_THE_CLOCK;
        }
        uint64_t until_ns = first + 1 < end ? first[1].next_end_ns : UINT64_MAX;
        folded += fold_run(reader, first, until_ns, allowed - folded);
        if (reader->read_positions[first->lane] == first->head)
            publish_position(reader, first++->lane);
        else
            sink(first, end - first);
    }
    for (struct cursor *unfinished = first; unfinished < end; unfinished++)
        publish_position(reader, unfinished->lane);
    return (struct gt_turn){.records = folded, .caught_up = first == end};
}

struct gt_turn gt_reader_drain(struct gt_reader *reader)
{
    if (reader->reading == GT_READ_TOTALS)
        return (struct gt_turn){.caught_up = true};
    pthread_mutex_lock(&reader->lock);
    gt_mapping_enter(&reader->mapping);
    struct gt_turn turn = take_turn(reader);
    turn.times_all = gt_load(&gt_shared_header(reader)->level) == GT_LEVEL_FULL;
    gt_mapping_leave(&reader->mapping);
    pthread_mutex_unlock(&reader->lock);
    return turn;
}
