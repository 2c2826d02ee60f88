#include <stdlib.h>
#include <sys/mman.h>

#include "reader/state.h"

#define FIRST_TAPE_RECORDS 1024
/* 128 MiB, for the tapes of all readers together. */
#define MOST_TAPED_RECORDS (2 << 20)

#define RECENT_NS (15 * GT_SECOND)
#define RECENT_STEP_RECORDS 512

static uint64_t taped_records;

bool gt_tape_grow(struct gt_tape *tape)
{
    uint32_t more = tape->capacity ? tape->capacity : FIRST_TAPE_RECORDS;
    struct gt_record *records = NULL;
    if (__atomic_add_fetch(&taped_records, more, __ATOMIC_RELAXED) <= MOST_TAPED_RECORDS)
        records = realloc(tape->records, (tape->capacity + more) * sizeof *records);
    if (!records) {
        __atomic_sub_fetch(&taped_records, more, __ATOMIC_RELAXED);
        return false;
    }
    tape->records = records;
    tape->capacity += more;
    return true;
}

void gt_tape_free(struct gt_tape *tape)
{
    __atomic_sub_fetch(&taped_records, tape->capacity, __ATOMIC_RELAXED);
    free(tape->records);
    *tape = (struct gt_tape){0};
}

void gt_reader_start_tape(struct gt_reader *reader)
{
    reader->tape.is_on = true;
}

void gt_harvest_tape(struct gt_reader *reader)
{
    gt_reader_drop_tape(reader);
    reader->harvested_tape = reader->tape;
    reader->harvest.taped = reader->tape.records;
    reader->harvest.taped_count = reader->tape.count;
    reader->harvest.not_taped = reader->tape.missed;
    reader->tape = (struct gt_tape){.is_on = reader->tape.is_on};
}

void gt_reader_drop_tape(struct gt_reader *reader)
{
    gt_tape_free(&reader->harvested_tape);
    reader->harvest.taped = NULL;
    reader->harvest.not_taped = reader->harvest.taped_count = 0;
}

void gt_recent_grow_or_wrap(struct gt_recent *recent, uint64_t now_ns)
{
    /* Here the records are in order from 0, so the ring can grow in place. */
    recent->is_full =
        recent->length == recent->capacity ||
        (recent->length >= RECENT_STEP_RECORDS && recent->records[0].end_ns + RECENT_NS < now_ns);
    if (recent->is_full) {
        recent->next = 0;
        recent->has_forgotten = true;
    } else {
        recent->length = gt_min(recent->length + RECENT_STEP_RECORDS, recent->capacity);
    }
}

void gt_recent_free(struct gt_recent *recent)
{
    if (recent->capacity)
        munmap(recent->records, recent->capacity * sizeof *recent->records);
}

static struct gt_recent_copy copy_latest(const struct gt_recent *recent, struct gt_record *to,
                                         uint32_t most)
{
    uint32_t held = recent->is_full ? recent->length : recent->next, count = gt_min(held, most);
    for (uint32_t i = 0; i < count; i++)
        to[i] = recent->records[(recent->next + recent->length - count + i) % recent->length];
    return (struct gt_recent_copy){count, recent->has_forgotten || count < held};
}

bool gt_reader_keep_recent(struct gt_reader *reader, uint32_t capacity)
{
    /* Mapped, so that unused pages cost nothing, and old ones go straight back to the system. */
    struct gt_record *records = mmap(NULL, capacity * sizeof *records, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (records == MAP_FAILED)
        return false;
    madvise(records, capacity * sizeof *records, MADV_NOHUGEPAGE);
    pthread_mutex_lock(&reader->lock);
    struct gt_recent_copy kept = copy_latest(&reader->recent, records, capacity);
    gt_recent_free(&reader->recent);
    reader->recent = (struct gt_recent){
        .next = kept.count,
        .length = kept.count,
        .capacity = capacity,
        .has_forgotten = kept.has_forgotten,
        .records = records,
    };
    pthread_mutex_unlock(&reader->lock);
    return true;
}

struct gt_recent_copy gt_reader_copy_recent(struct gt_reader *reader, struct gt_record *to,
                                            uint32_t most)
{
    pthread_mutex_lock(&reader->lock);
    struct gt_recent_copy copy = copy_latest(&reader->recent, to, most);
    pthread_mutex_unlock(&reader->lock);
    return copy;
}
