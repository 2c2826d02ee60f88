/* Taking and giving up the hold on a plain queue. It lasts from the queue's making to its end at
 * every level, since it could not be taken safely while threads submit. */
#include <stdlib.h>

#include "queue.h"

static struct gt_map held_queues; /* By handle, and by doorbell signal. */

bool gt_hsa_doorbell_hold(struct gt_traced_queue *queue, bool may_insert)
{
    struct gt_hsa_queue *handle = queue->handle;
    uint64_t index = gt_hsa.queue_load_write_index_relaxed(handle);
    queue->doorbell = (struct gt_doorbell){
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .held = true,
        .may_insert = may_insert,
        .reserved = index,
        .published = index,
        .unwrapped = malloc(handle->size * sizeof(struct gt_hsa_packet)),
    };
    if (queue->doorbell.unwrapped && gt_map_put(&held_queues, (uintptr_t)handle, queue) &&
        gt_map_put(&held_queues, handle->doorbell_signal, queue))
        return true;
    gt_hsa_doorbell_release(queue);
    return false;
}

/* With the lock held. The real index is made good before any thread can miss us in the map. */
static void let_go(struct gt_traced_queue *queue)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    struct gt_hsa_queue *handle = queue->handle;
    if (gt_hsa.queue_load_write_index_relaxed(handle) < doorbell->reserved)
        gt_hsa.queue_store_write_index_screlease(handle, doorbell->reserved);
    doorbell->held = false;
    gt_map_remove(&held_queues, (uintptr_t)handle);
    gt_map_remove(&held_queues, handle->doorbell_signal);
    free(doorbell->unwrapped);
}

void gt_hsa_doorbell_release(struct gt_traced_queue *queue)
{
    pthread_mutex_lock(&queue->doorbell.lock);
    if (queue->doorbell.held)
        let_go(queue);
    pthread_mutex_unlock(&queue->doorbell.lock);
}

void gt_hsa_doorbell_give_up(struct gt_traced_queue *queue, const char *reason)
{
    let_go(queue);
    gt_degrade(GT_STATE_NO_KERNELS, reason);
}

/* With the lock held. Two write indexes that move apart would hand a slot out twice. */
static bool is_still_held(struct gt_traced_queue *queue)
{
    struct gt_doorbell *doorbell = &queue->doorbell;
    if (gt_unlikely(doorbell->held &&
                    gt_hsa.queue_load_write_index_relaxed(queue->handle) != doorbell->published))
        gt_hsa_doorbell_give_up(queue, "kernels are no longer traced on a queue, since the program "
                                       "or another tool moves its write index directly");
    return doorbell->held;
}

struct gt_traced_queue *gt_hsa_doorbell_find(uint64_t handle)
{
    return gt_active() && handle ? gt_map_get(&held_queues, handle) : NULL;
}

struct gt_traced_queue *gt_hsa_doorbell_lock(uint64_t handle)
{
    struct gt_traced_queue *queue = gt_hsa_doorbell_find(handle);
    if (!queue)
        return NULL;
    pthread_mutex_lock(&queue->doorbell.lock);
    if (gt_likely(is_still_held(queue)))
        return queue;
    pthread_mutex_unlock(&queue->doorbell.lock);
    return NULL;
}
