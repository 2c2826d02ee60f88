/* Carrying on where an earlier reader left off. */
#include "reader/state.h"

static uint64_t records_taken(const struct gt_reader *reader)
{
    uint64_t taken = 0;
    for (uint32_t lane = 0; lane < reader->header.layout.lanes.capacity; lane++)
        taken += reader->read_positions[lane];
    return taken;
}

void gt_resume_reading(struct gt_reader *reader)
{
    const struct gt_layout *layout = &reader->header.layout;
    const uint64_t *positions = gt_shared(reader, layout->read_positions);
    gt_mapping_enter(&reader->mapping);
    for (uint32_t lane = 0; lane < layout->lanes.capacity; lane++) {
        reader->lane_records = layout->records.capacity / layout->lanes.capacity;
        reader->read_positions[lane] = gt_load(&positions[lane]);
    }
    reader->taken_before = records_taken(reader);
    /* A reader that was killed between moving a position and saying so would leave writers
     * believing for ever that the ring is full. */
    if (reader->reading != GT_READ_TOTALS)
        gt_announce_drain(reader);
    gt_mapping_leave(&reader->mapping);
}

uint64_t gt_reader_taken_before(const struct gt_reader *reader)
{
    return reader->taken_before;
}

uint32_t gt_reader_lineage(const struct gt_reader *reader)
{
    return (uint32_t)reader->header.control.drains;
}

void gt_reader_begin_lineage(struct gt_reader *reader)
{
    gt_mapping_enter(&reader->mapping);
    if (reader->reading != GT_READ_TOTALS)
        gt_add_release(&gt_shared_header(reader)->control.drains, 1);
    gt_mapping_leave(&reader->mapping);
}

void gt_reader_resume_busy(struct gt_reader *reader, uint32_t device, uint64_t busy_ns,
                           uint64_t last_begin_ns, uint64_t last_end_ns)
{
    pthread_mutex_lock(&reader->lock);
    gt_mapping_enter(&reader->mapping);
    gt_learn_tables(reader);
    gt_mapping_leave(&reader->mapping);
    if (device < reader->device_count && busy_ns && busy_ns <= last_end_ns) {
        /* The last stretch is exact, and all before it is one coarse cell. */
        uint64_t last_ns = gt_min(last_end_ns - last_begin_ns, busy_ns);
        uint64_t begin_ns = last_end_ns - last_ns, older_ns = busy_ns - last_ns;
        uint64_t first_ns = gt_min(reader->header.started_ns, begin_ns - older_ns);
        struct gt_busy *busy = &reader->devices[device]->busy;
        busy->total = busy_ns;
        busy->count = 0;
        if (older_ns)
            busy->cells[busy->count++] = (struct gt_cell){first_ns, begin_ns, older_ns};
        busy->cells[busy->count++] = (struct gt_cell){begin_ns, last_end_ns, last_ns};
    }
    pthread_mutex_unlock(&reader->lock);
}

void gt_harvest_place(struct gt_reader *reader)
{
    reader->harvest.taken = records_taken(reader);
    for (uint32_t i = 0; i < reader->device_count; i++) {
        const struct gt_busy *busy = &reader->devices[i]->busy;
        if (busy->count)
            reader->devices[i]->harvest.last_begin_ns = busy->cells[busy->count - 1].begin;
    }
}
