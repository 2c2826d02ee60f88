/* What a reader keeps about its segment. */
#ifndef GT_READER_STATE_H
#define GT_READER_STATE_H

#include <pthread.h>

#include "reader/busy.h"
#include "reader/mapping.h"
#include "reader/reader.h"
#include "reader/tape.h"

struct gt_op_state {
    struct gt_op_harvest fold;        /* `totals` is as of the last harvest; a bad op has kind 0. */
    uint64_t slow_from_ns;            /* A launch quicker than this cannot be among the slowest. */
    uint64_t harvested, harvested_ns; /* Its `timed` and `timed_ns` at the last harvest. */
    bool changed;
    bool introduced; /* It has been in a harvest. */
};

struct gt_counter_state {
    struct gt_counter_harvest last; /* Its totals as of the last harvest. */
    bool valid;
};

struct gt_device_state {
    struct gt_histogram kernel_duration;
    struct gt_histogram queue_delay;
    struct gt_busy busy, long_busy;
    struct gt_shortage shortage; /* The last that was whole. */
    struct gt_device_harvest harvest;
};

struct gt_exponential_state {
    struct gt_exponentials folded, harvested;
};

/* The slowest launches of one kind. Failed memory calls take the place of kind 0. */
struct gt_slowest {
    uint32_t count;
    struct gt_record records[GT_SLOWEST_OF_A_KIND];
};

struct gt_reader {
    pthread_mutex_t lock; /* Between the pump and a harvest. */
    struct gt_reader *next_in_pump;
    uint64_t guest; /* See gt_pump_add. */
    enum gt_reading reading;
    struct gt_mapping mapping;
    struct gt_header header; /* As validated at the start. */
    uint32_t lane_records;
    uint64_t read_positions[GT_MAX_LANES];
    uint64_t taken_before;
    uint64_t earliest_ns, latest_ns; /* The range of believable times. */

    uint32_t device_count, op_count, counter_count;
    struct gt_device_state *devices[GT_MAX_DEVICES];
    size_t table_bytes; /* Of the one mapping that begins with `ops`. */
    struct gt_op_state *ops;
    struct gt_counter_state *counters;
    struct gt_exponential_state *exponential; /* By device. NULL unless asked for. */

    uint64_t invalid, not_kept;
    struct gt_slowest slowest[GT_OP_FILL + 1];
    uint32_t kept_count;
    struct gt_record *kept;
    struct gt_families *families; /* NULL until a record has a parent. */
    struct gt_tape tape, harvested_tape;
    struct gt_recent recent;

    struct gt_harvest harvest;
};

static inline void *gt_shared(const struct gt_reader *reader, struct gt_table table)
{
    return reader->mapping.base + table.offset;
}

static inline struct gt_header *gt_shared_header(const struct gt_reader *reader)
{
    return (struct gt_header *)reader->mapping.base;
}

/* drain.c. Needs the reader's lock and its mapping's guard. */
void gt_learn_tables(struct gt_reader *reader);

/* Puts a valid op in the harvest, unless it has been in one. */
static inline void gt_introduce_op(struct gt_reader *reader, uint32_t index)
{
    struct gt_op_state *op = &reader->ops[index];
    if (!op->introduced)
        reader->harvest.ops[reader->harvest.op_count++] = op->fold;
    op->introduced = true;
}

/* resume.c. Begins at the read positions that the segment has. */
void gt_resume_reading(struct gt_reader *reader);

/* resume.c. Adds what a later reader needs to carry on, once the devices are harvested. */
void gt_harvest_place(struct gt_reader *reader);

/* Tells writers that read positions have moved. See `gt_reader_lineage`. */
static inline void gt_announce_drain(struct gt_reader *reader)
{
    gt_add_release(&gt_shared_header(reader)->control.drains, UINT64_C(1) << 32);
}

/* counters.c. `count` is the header's, from before the tables were last learnt. */
void gt_harvest_counters(struct gt_reader *reader, uint32_t count);

/* harvest.c. Word by word, since the hook is changing them and memcpy may tear one. */
void gt_copy_words(void *to, const void *from, size_t bytes);

/* hollow.c. A segment with holes is read from a private copy, so it must never change again. */
bool gt_is_hollowed(int file, const struct gt_header *header);
bool gt_copy_hollowed(struct gt_reader *reader, int file);

/* shortages.c. Once the devices are harvested. */
void gt_harvest_shortages(struct gt_reader *reader);

/* parents.c. Gives a record that has a parent the `parent` that a harvest's have. Returns whether
 * it has been kept for that reason. */
bool gt_keep_if_child(struct gt_reader *reader, struct gt_record *record);
void gt_harvest_children(struct gt_reader *reader); /* After the other records. */

/* histogram.c. */
void gt_exponential_add(struct gt_exponential *histogram, uint64_t ns, uint32_t weight);
void gt_harvest_exponential(struct gt_reader *reader);

/* tape.c. */
void gt_harvest_tape(struct gt_reader *reader);

/* slowest.c. Returns a duration that later launches of the record's op must reach to be kept. */
uint64_t gt_keep_if_slowest(struct gt_slowest *slowest, const struct gt_record *record);

static inline uint64_t gt_duration_of(const struct gt_record *record)
{
    return record->end_ns - record->begin_ns;
}

#endif
