/* Valid records as they came, kept apart from those for spans: neither changes the other. */
#ifndef GT_READER_TAPE_H
#define GT_READER_TAPE_H

#include "base.h"
#include "reader/reader.h"

/* Every record since the last harvest, for a recording. */
struct gt_tape {
    bool is_on;
    uint32_t count, capacity;
    uint64_t missed;
    struct gt_record *records;
};

/* The latest records, for the flight recorder: a ring of `length`, which grows up to `capacity`
 * only while it holds too short a time. So a slow process touches few pages. */
struct gt_recent {
    uint32_t next, length, capacity;
    bool is_full; /* The oldest is at `next`, and not at 0. */
    bool has_forgotten;
    struct gt_record *records;
};

bool gt_tape_grow(struct gt_tape *tape);
void gt_tape_free(struct gt_tape *tape);
void gt_recent_grow_or_wrap(struct gt_recent *recent, uint64_t now_ns);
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
    if (gt_unlikely(recent->next == recent->length)) {
        if (!recent->capacity)
            return;
        gt_recent_grow_or_wrap(recent, record->end_ns);
    }
    recent->records[recent->next++] = *record;
}

#endif
