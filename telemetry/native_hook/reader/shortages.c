/* Follows the latest moment at which each device's memory ran out. */
#include "reader/state.h"

/* A writer holds an entry for a few instructions, unless it has stalled or died there. */
#define ATTEMPTS 4

/* Leaves `last` as it is unless there is a whole entry. */
static void refresh(struct gt_shortage *last, const struct gt_shortage *shared)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct gt_shortage copy;
        gt_copy_words(&copy, shared, sizeof copy);
        if (copy.sequence % 2 == 0 && copy.sequence == gt_load(&shared->sequence)) {
            *last = copy;
            return;
        }
    }
}

void gt_harvest_shortages(struct gt_reader *reader)
{
    struct gt_table table = reader->header.layout.shortages;
    const struct gt_shortage *shared = gt_shared(reader, table);
    for (uint32_t i = 0; i < gt_min(reader->device_count, table.capacity); i++) {
        struct gt_device_state *device = reader->devices[i];
        refresh(&device->shortage, &shared[i]);
        device->harvest.shortage = device->shortage;
    }
}
