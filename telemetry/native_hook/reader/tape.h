/* Valid records as they came, kept apart from those for spans: neither changes the other. */
#ifndef GT_READER_TAPE_H
#define GT_READER_TAPE_H

#include "reader/reader.h"

/* Every record since the last harvest, for a recording. */
struct gt_tape {
    bool is_on;
    uint32_t count, capacity;
    uint64_t missed;
    struct gt_record *records;
};

/* The latest records, for the flight recorder. Record n is at n % capacity, a power of two. */
struct gt_recent {
    uint64_t written;
    uint32_t capacity;
    bool has_forgotten; /* Besides those that `written` shows to be overwritten. */
    struct gt_record *records;
};

bool gt_tape_grow(struct gt_tape *tape);
void gt_tape_free(struct gt_tape *tape);
void gt_recent_free(struct gt_recent *recent);

static inline void gt_tape_add(struct gt_tape *tape, const struct gt_record *record)
{
    if (tape->count < tape->capacity || (!tape->missed && gt_tape_grow(tape)))
        tape->records[tape->count++] = *record;
    else
        tape->missed++;
}

static inline void gt_recent_add(struct gt_recent *recent, const struct gt_record *record)
{
    if (recent->capacity)
        recent->records[recent->written++ & (recent->capacity - 1)] = *record;
}

#endif
