/* The write index that the application sees of a queue whose doorbell we hold. The lock gives each
 * of these the strongest of the orderings that their names promise. */
#include "queue.h"

typedef const struct gt_hsa_queue *handle_t;

static uint64_t load(uint64_t (*entry)(handle_t), handle_t handle)
{
    struct gt_traced_queue *queue = gt_hsa_doorbell_find((uintptr_t)handle);
    /* The real one is the higher if something has moved it behind our back. */
    return gt_max(entry(handle), queue ? gt_load_acquire(&queue->doorbell.reserved) : 0);
}

static struct gt_traced_queue *lock_to_reserve(handle_t handle)
{
#ifdef __x86_64__
    /* HIP has just written the kernel's arguments past the cache. On an EPYC, leaving it to the
     * lock to flush them costs 300 ns more. */
    __builtin_ia32_sfence();
#endif
    return gt_hsa_doorbell_lock((uintptr_t)handle);
}

/* Unlocks the queue, and returns the index from before. */
static uint64_t move_to(struct gt_traced_queue *queue, uint64_t index)
{
    uint64_t before = queue->doorbell.reserved;
    gt_store_release(&queue->doorbell.reserved, index);
    pthread_mutex_unlock(&queue->doorbell.lock);
    return before;
}

static void store(void (*entry)(handle_t, uint64_t), handle_t handle, uint64_t index)
{
    struct gt_traced_queue *queue = gt_hsa_doorbell_lock((uintptr_t)handle);
    if (!queue) {
        entry(handle, index);
        return;
    }
    /* This producer may keep its own count, and would write over a packet of ours. */
    queue->doorbell.may_insert = false;
    move_to(queue, index);
}

static uint64_t add(uint64_t (*entry)(handle_t, uint64_t), handle_t handle, uint64_t count)
{
    struct gt_traced_queue *queue = lock_to_reserve(handle);
    return queue ? move_to(queue, queue->doorbell.reserved + count) : entry(handle, count);
}

static uint64_t cas(uint64_t (*entry)(handle_t, uint64_t, uint64_t), handle_t handle,
                    uint64_t expected, uint64_t index)
{
    struct gt_traced_queue *queue = lock_to_reserve(handle);
    if (!queue)
        return entry(handle, expected, index);
    return move_to(queue, queue->doorbell.reserved == expected ? index : queue->doorbell.reserved);
}

#define DEFINE_load(name)                                                                          \
    static uint64_t on_##name(handle_t handle)                                                     \
    {                                                                                              \
        return load(gt_hsa.name, handle);                                                          \
    }
#define DEFINE_store(name)                                                                         \
    static void on_##name(handle_t handle, uint64_t index)                                         \
    {                                                                                              \
        store(gt_hsa.name, handle, index);                                                         \
    }
#define DEFINE_add(name)                                                                           \
    static uint64_t on_##name(handle_t handle, uint64_t count)                                     \
    {                                                                                              \
        return add(gt_hsa.name, handle, count);                                                    \
    }
#define DEFINE_cas(name)                                                                           \
    static uint64_t on_##name(handle_t handle, uint64_t expected, uint64_t index)                  \
    {                                                                                              \
        return cas(gt_hsa.name, handle, expected, index);                                          \
    }

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(load, relaxed) X(load, scacquire)                                                            \
    X(store, relaxed) X(store, screlease)                                                          \
    X(add, relaxed) X(add, scacquire) X(add, screlease) X(add, scacq_screl)                        \
    X(cas, relaxed) X(cas, scacquire) X(cas, screlease) X(cas, scacq_screl)
/* clang-format on */

#define DEFINE(verb, order) DEFINE_##verb(queue_##verb##_write_index_##order)
CALLS(DEFINE)

void gt_hsa_attach_write_indexes(void)
{
#define REPLACE(verb, order) GT_HSA_REPLACE(queue_##verb##_write_index_##order);
    CALLS(REPLACE)
}
