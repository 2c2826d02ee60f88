/* Whether a harvest is worth making. A torn read only says yes. */
#include <string.h>

#include "reader/state.h"

/* Five heartbeats. */
#define SILENCE_NS (500 * GT_MILLISECOND)

static bool header_has_news(const struct gt_reader *reader)
{
    const struct gt_header *before = &reader->harvest.header;
    struct gt_header now;
    gt_copy_words(&now, gt_shared_header(reader), sizeof now);
    if (now.heartbeat_ns + SILENCE_NS < gt_now_ns())
        return true;
    now.heartbeat_ns = before->heartbeat_ns;
    now.off_ns = before->off_ns;
    /* It ends with the control block, which also counts the drains that found records. */
    size_t fixed = offsetof(struct gt_header, level);
    return memcmp((char *)&now + fixed, (const char *)before + fixed, sizeof now - fixed) != 0;
}

static bool totals_have_news(const struct gt_reader *reader)
{
    const struct gt_device *devices = gt_shared(reader, reader->header.layout.devices);
    for (uint32_t i = 0; i < reader->device_count; i++) {
        struct gt_device now;
        gt_copy_words(&now, &devices[i], sizeof now);
        if (memcmp(&now, &reader->devices[i]->harvest.totals, sizeof now) != 0)
            return true;
    }
    const struct gt_op *ops = gt_shared(reader, reader->header.layout.ops);
    for (uint32_t i = 0; i < reader->op_count; i++)
        if (gt_load(&ops[i].launches) != reader->ops[i].fold.totals.launches)
            return true;
    return false;
}

/* Such as a barrier, which is no op. */
static bool has_work_waiting(const struct gt_reader *reader)
{
    struct gt_table table = reader->header.layout.queues;
    const struct gt_queue *queues = gt_shared(reader, table);
    for (uint32_t i = 1; i < gt_min(reader->harvest.header.queue_count, table.capacity); i++)
        if (gt_load(&queues[i].id) && gt_load(&queues[i].oldest_ns))
            return true;
    return false;
}

bool gt_reader_has_news(struct gt_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    gt_mapping_enter(&reader->mapping);
    bool has_news = header_has_news(reader) || totals_have_news(reader) || has_work_waiting(reader);
    has_news |= !gt_mapping_leave(&reader->mapping);
    pthread_mutex_unlock(&reader->lock);
    return has_news;
}
