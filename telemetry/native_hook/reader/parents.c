/* Keeps the launches that are children of the application's spans, and says whose. */
#include <stdlib.h>

#include "reader/state.h"

struct gt_families {
    /* By the entry's place in the segment. */
    struct seen {
        uint32_t number;
        uint32_t children;
        uint32_t listed; /* Its place in `listed`, plus one; or 0. */
    } seen[GT_MAX_PARENTS];
    uint32_t count;
    struct gt_parent_harvest listed[GT_MAX_PARENTS], harvested[GT_MAX_PARENTS];
    uint32_t child_count;
    struct gt_record children[GT_MAX_CHILD_RECORDS];
};

/* False if the entry no longer has that number, or is not a span's. */
static bool read_entry(const struct gt_reader *reader, uint32_t number, struct gt_parent *copy)
{
    struct gt_table table = reader->header.layout.parents;
    const struct gt_parent *entry = gt_shared(reader, table);
    entry += number % table.capacity;
    if (gt_load_acquire(&entry->number) != number)
        return false;
    *copy = (struct gt_parent){
        .trace_id = {gt_load_acquire(&entry->trace_id[0]), gt_load_acquire(&entry->trace_id[1])},
        .span_id = gt_load_acquire(&entry->span_id),
        .number = number,
        .launches = gt_load_acquire(&entry->launches),
    };
    return gt_load(&entry->number) == number && copy->span_id &&
           (copy->trace_id[0] || copy->trace_id[1]);
}

/* Returns its place in the next harvest's `parents`, plus one; or 0. */
static uint32_t list(struct gt_reader *reader, uint32_t number)
{
    struct gt_families *families = reader->families;
    struct seen *seen = &families->seen[number % reader->header.layout.parents.capacity];
    if (seen->number != number || !seen->listed) {
        if (families->count == GT_MAX_PARENTS ||
            !read_entry(reader, number, &families->listed[families->count].entry))
            return 0;
        uint32_t children = seen->number == number ? seen->children : 0;
        *seen = (struct seen){number, children, ++families->count};
    }
    families->listed[seen->listed - 1].children = ++seen->children;
    return seen->listed;
}

bool gt_keep_if_child(struct gt_reader *reader, struct gt_record *record)
{
    uint32_t number = record->launch.parent & ~GT_FAVOURED;
    record->launch.parent = 0;
    if (reader->reading < GT_READ_SLOWEST || !number || !reader->header.layout.parents.capacity)
        return false;
    if (!reader->families && !(reader->families = calloc(1, sizeof *reader->families)))
        return false;
    struct gt_families *families = reader->families;
    if (reader->reading == GT_READ_ALL) {
        record->launch.parent = list(reader, number);
        return false;
    }
    if (families->child_count == GT_MAX_CHILD_RECORDS ||
        !(record->launch.parent = list(reader, number))) {
        reader->not_kept++;
        return false;
    }
    families->children[families->child_count++] = *record;
    return true;
}

void gt_harvest_children(struct gt_reader *reader)
{
    struct gt_families *families = reader->families;
    struct gt_harvest *harvest = &reader->harvest;
    if (!families)
        return;
    for (uint32_t i = 0; i < families->count; i++) {
        struct gt_parent_harvest *parent = &families->harvested[i];
        *parent = families->listed[i];
        struct gt_parent latest;
        if (read_entry(reader, parent->entry.number, &latest))
            parent->entry.launches = latest.launches;
        families->seen[parent->entry.number % reader->header.layout.parents.capacity].listed = 0;
    }
    for (uint32_t i = 0; i < families->child_count; i++)
        harvest->records[harvest->record_count++] = families->children[i];
    harvest->parents = families->harvested;
    harvest->parent_count = families->count;
    families->count = families->child_count = 0;
}
