/* A queue of the hook's own, for a packet that the application's queue ended without running. */
#include <string.h>

#include "hsa/queues/queue.h"
#include "trace.h"

enum {
    QUEUE_PACKETS = 64,
};

#define PATIENCE_NS (2 * GT_SECOND)

static void submit(struct gt_hsa_queue *queue, const struct gt_hsa_packet *packet)
{
    uint64_t index = gt_hsa.queue_add_write_index_relaxed(queue, 1);
    uint32_t *slot =
        (uint32_t *)((struct gt_hsa_packet *)queue->base_address + index % queue->size);
    /* The first word makes the packet valid, so it goes last. */
    uint32_t words[sizeof *packet / sizeof(uint32_t)];
    memcpy(words, packet, sizeof words);
    memcpy(slot + 1, words + 1, sizeof words - sizeof words[0]);
    gt_store_release(slot, words[0]);
    gt_hsa.signal_store_screlease(queue->doorbell_signal, index);
}

void gt_hsa_run_on_own_queue(uint64_t agent, const struct gt_hsa_packet *packet)
{
    struct gt_hsa_queue *queue;
    if (gt_hsa.queue_create(agent, QUEUE_PACKETS, 0, NULL, NULL, 0, 0, &queue) !=
        GT_HSA_STATUS_SUCCESS)
        return;
    submit(queue, packet);
    const int64_t *value = &gt_hsa_signal_at(packet->completion_signal)->value;
    for (uint64_t end_ns = gt_now_ns() + PATIENCE_NS; gt_load(value) && gt_now_ns() < end_ns;)
        gt_sleep_ns(GT_MILLISECOND);
    gt_hsa.queue_destroy(queue);
}
