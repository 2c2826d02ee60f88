/* The table of hardware counters' totals. */
#include <string.h>

#include "core/map.h"
#include "core/producer.h"
#include "core/segment.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map by_key;
static uint32_t count;

static struct gt_counter *find_or_add(uint32_t op, uint64_t name)
{
    uint64_t key = (name >> 32 << 32) + op + 1; /* A string is known by its offset. */
    struct gt_counter *counter = gt_map_get(&by_key, key);
    if (counter || count == gt_segment.layout.counters.capacity)
        return counter;
    counter = &gt_segment.counters[count];
    *counter = (struct gt_counter){.name = name, .op = op};
    if (!gt_map_put(&by_key, key, counter))
        return NULL;
    gt_store_release(&gt_segment.header->counter_count, ++count);
    return counter;
}

void gt_counter_read(struct gt_op *kernel, const char *name, uint64_t value)
{
    uint64_t string = gt_string(name, strlen(name));
    pthread_mutex_lock(&lock);
    struct gt_counter *counter = string ? find_or_add(gt_op_number(kernel), string) : NULL;
    if (counter) {
        uint64_t sequence = gt_load(&counter->sequence);
        gt_store_release(&counter->sequence, sequence + 1);
        gt_store_release(&counter->sum, gt_load(&counter->sum) + value);
        gt_store_release(&counter->sequence, sequence + 2);
    } else {
        gt_lose(GT_LOSS_COUNTERS);
    }
    pthread_mutex_unlock(&lock);
}
