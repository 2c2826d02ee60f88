/* Carrying on where an earlier reader left off. */
#include "reader/state.h"

void gt_harvest_place(struct gt_reader *reader)
{
    reader->harvest.taken = 0;
    for (uint32_t lane = 0; lane < reader->header.layout.lanes.capacity; lane++)
        reader->harvest.taken += reader->read_positions[lane];
    for (uint32_t i = 0; i < reader->device_count; i++) {
        const struct gt_busy *busy = &reader->devices[i]->busy;
        if (busy->count)
            reader->devices[i]->harvest.last_begin_ns = busy->cells[busy->count - 1].begin;
    }
}
