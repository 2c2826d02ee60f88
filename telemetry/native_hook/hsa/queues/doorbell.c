/* The route that needs no intercept queue.
 *
 * The application writes its packets to the GPU's own ring, but reserves their slots from a write
 * index of ours. The real one moves only when it rings the doorbell, so until then the GPU cannot
 * start a packet, and we can change it in place.
 */
#include "queue.h"

#define LONGEST_UNRUNG_NS GT_SECOND

static struct gt_hsa_packet *slot_at(const struct gt_hsa_queue *handle, uint64_t index)
{
    return (struct gt_hsa_packet *)handle->base_address + (index & (handle->size - 1));
}

/* We reserve the slots as any other producer would. That serves only if they lie just behind the
 * packets in hand, which can then be spread over them. */
bool gt_hsa_doorbell_make_room(struct gt_traced_queue *queue, uint32_t count)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    uint64_t end = doorbell->batch_end + count;
    if (!doorbell->may_insert || doorbell->batch_end != doorbell->reserved ||
        end - gt_hsa.queue_load_read_index_scacquire(queue->handle) >= queue->handle->size)
        return false;
    doorbell->batch_end = end;
    gt_store(&doorbell->reserved, end);
    return true;
}

/* One past the last packet that is whole. Beyond a ring's length from the read index, a slot's
 * header is still that of an earlier packet. */
static uint64_t end_of_written(struct gt_traced_queue *queue)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    const struct gt_hsa_queue *handle = queue->handle;
    uint64_t end = doorbell->published;
    if (doorbell->reserved > doorbell->read + handle->size)
        doorbell->read = gt_min(gt_hsa.queue_load_read_index_scacquire(handle), end);
    while (end < gt_min(doorbell->read + handle->size, doorbell->reserved) &&
           (gt_load_acquire(&slot_at(handle, end)->header) & 0xff) != GT_HSA_PACKET_TYPE_INVALID)
        end++;
    return end;
}

static struct gt_hsa_batch batch_between(struct gt_traced_queue *queue, uint64_t first,
                                         uint64_t end)
{
    const struct gt_hsa_queue *handle = queue->handle;
    if (gt_likely(slot_at(handle, first) <= slot_at(handle, end - 1)))
        return (struct gt_hsa_batch){slot_at(handle, first), end - first};
    for (uint64_t index = first; index < end; index++)
        queue->doorbell.unwrapped[index - first] = *slot_at(handle, index);
    return (struct gt_hsa_batch){queue->doorbell.unwrapped, end - first};
}

/* With the lock held. Returns whether there was anything to publish. */
static bool publish(struct gt_traced_queue *queue, bool is_applications_call)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    struct gt_hsa_queue *handle = queue->handle;
    uint64_t first = doorbell->published, end = end_of_written(queue);
    if (end == first)
        return false;

    struct gt_hsa_batch written = batch_between(queue, first, end);
    doorbell->batch_end = is_applications_call ? end : 0;
    struct gt_hsa_batch batch = gt_hsa_rewrite(queue, written, first);
    if (batch.packets != written.packets) {
        for (uint64_t i = 0; i < batch.count; i++)
            *slot_at(handle, first + i) = batch.packets[i];
    }
    /* Room that was taken and not used. */
    for (end = first + batch.count; end < doorbell->batch_end; end++)
        *slot_at(handle, end) = (struct gt_hsa_packet){.header = GT_HSA_PACKET_TYPE_BARRIER_AND};

    doorbell->published = end;
    gt_hsa.queue_store_write_index_screlease(handle, end);
    return true;
}

/* Only ever for what has been published. The lock goes first, or it would wait for the doorbell's
 * slow store. Rings may then arrive out of order, as those of several producers do. */
static void unlock_and_ring(struct gt_traced_queue *queue, bool has_news)
{
    uint64_t signal = queue->handle->doorbell_signal, last = queue->doorbell.published - 1;
    pthread_mutex_unlock(&queue->doorbell.lock);
    if (has_news)
        gt_hsa.signal_store_screlease(signal, last);
}

/* A GPU waits for a packet that is rung for before it is written, and so must we. */
static bool is_behind(const struct gt_doorbell *doorbell)
{
    return doorbell->published < gt_min(doorbell->rung, doorbell->reserved);
}

/* With the lock held. A program that writes to the hardware's doorbell itself would wait for ever.
 * The GPU may or may not have taken its word for the packets that we hold back. */
static bool watch_for_unseen_rings(struct gt_traced_queue *queue)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    struct gt_hsa_queue *handle = queue->handle;
    uint64_t first = doorbell->published, read = gt_hsa.queue_load_read_index_scacquire(handle);
    if (read <= first && end_of_written(queue) == first)
        return false;
    if (!doorbell->unrung_since_ns || doorbell->first_unrung != first) {
        doorbell->unrung_since_ns = gt_now_ns();
        doorbell->first_unrung = first;
    } else if (gt_now_ns() - doorbell->unrung_since_ns >= LONGEST_UNRUNG_NS) {
        gt_hsa_doorbell_give_up(queue, "kernels are no longer traced on a queue, since the program "
                                       "does not ring its doorbell through the runtime");
        gt_hsa.signal_store_screlease(handle->doorbell_signal,
                                      gt_min(doorbell->reserved, read + handle->size) - 1);
    }
    return true;
}

bool gt_hsa_doorbell_poll(struct gt_traced_queue *queue)
{
    if (!gt_hsa_doorbell_lock((uintptr_t)queue->handle))
        return false;
    bool behind = is_behind(&queue->doorbell), has_news = behind && publish(queue, false);
    bool is_unrung = watch_for_unseen_rings(queue);
    unlock_and_ring(queue, has_news);
    return behind || is_unrung;
}

static void store(void (*entry)(uint64_t, int64_t), uint64_t signal, int64_t value)
{
    struct gt_traced_queue *queue = gt_hsa_doorbell_lock(signal);
    if (!queue) {
        entry(signal, value);
        return;
    }
    queue->doorbell.rung = gt_max(queue->doorbell.rung, value + 1);
    bool has_news = publish(queue, true);
    if (gt_unlikely(is_behind(&queue->doorbell)))
        gt_hsa_poller_wake();
    unlock_and_ring(queue, has_news);
}

#define STORES(X)                                                                                  \
    X(signal_store_relaxed)                                                                        \
    X(signal_store_screlease)                                                                      \
    X(signal_silent_store_relaxed)                                                                 \
    X(signal_silent_store_screlease)

#define DEFINE_STORE(name)                                                                         \
    static void on_##name(uint64_t signal, int64_t value)                                          \
    {                                                                                              \
        store(gt_hsa.name, signal, value);                                                         \
    }
STORES(DEFINE_STORE)

void gt_hsa_attach_doorbells(void)
{
#define REPLACE(name) GT_HSA_REPLACE(name);
    STORES(REPLACE)
    gt_hsa_attach_write_indexes();
}
