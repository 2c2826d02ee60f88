/* The table of live queues. */
#include "core/flight.h"
#include "core/segment.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t last_id, entries_used = 1;

static void report(enum gt_record_type type, uint32_t device, uint32_t id)
{
    uint64_t now_ns = gt_now_ns();
    struct gt_record record = {
        .type = type, .device = device, .queue_id = id, .begin_ns = now_ns, .end_ns = now_ns};
    gt_report_call(&record);
}

struct gt_queue *gt_queue_open(uint32_t device)
{
    struct gt_queue *queue = &gt_segment.queues[0];
    pthread_mutex_lock(&lock);
    uint32_t index = 1, id = 0;
    while (index < entries_used && gt_load_acquire(&gt_segment.queues[index].id))
        index++;
    if (index < gt_segment.layout.queues.capacity) {
        queue += index;
        gt_store(&queue->device, device);
        gt_store(&queue->submitted, 0);
        gt_store(&queue->finished, 0);
        gt_store(&queue->oldest_ns, 0);
        gt_store(&queue->suspect_count, 0);
        id = last_id = last_id % UINT32_MAX + 1;
        gt_store_release(&queue->id, id);
        entries_used = gt_max(entries_used, index + 1);
        gt_store_release(&gt_segment.header->queue_count, entries_used);
    }
    pthread_mutex_unlock(&lock);
    gt_add(&gt_segment.devices[device].queues_created, 1);
    report(GT_RECORD_QUEUE_CREATE, device, id);
    return queue;
}

void gt_queue_suspect(struct gt_queue *queue, const uint32_t *ops, uint32_t count)
{
    for (uint32_t i = 0; i < gt_min(count, GT_SUSPECTS); i++)
        gt_store(&queue->suspects[i], ops[i]);
    gt_store_release(&queue->suspect_count, count);
}

void gt_queue_close(struct gt_queue *queue, uint32_t device)
{
    gt_queue_stands_still(queue, 0, 0);
    uint32_t id = gt_exchange(&queue->id, 0);
    gt_add(&gt_segment.devices[device].queues_destroyed, 1);
    report(GT_RECORD_QUEUE_DESTROY, device, id);
}
