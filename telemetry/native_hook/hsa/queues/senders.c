/* Which of the application's spans each packet was sent under.
 *
 * Streams share queues, and whoever rings a doorbell sends every packet that is ready, whichever
 * thread wrote it. So the thread context is read when a packet's slot is reserved, which its own
 * thread does. */
#include "queue.h"

enum {
    SLOT_BITS = 14,
};

typedef const struct gt_hsa_queue *handle_t;

/* A parent in the low half, and the rest of its packet's key in the high. A packet whose entry
 * has been taken by another has no parent, which is better than the wrong one. */
static uint64_t senders[1 << SLOT_BITS];

static uint64_t key_of(handle_t handle, uint64_t index)
{
    return ((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 16) + index;
}

GT_RARE static void note(handle_t handle, uint64_t first, uint64_t count)
{
    uint32_t parent = gt_counting() ? gt_find_parent() : 0;
    for (uint64_t i = 0; i < gt_min(count, GT_COUNT(senders)); i++) {
        uint64_t key = key_of(handle, first + i);
        gt_store(&senders[key % GT_COUNT(senders)], key >> SLOT_BITS << 32 | parent);
    }
}

uint32_t gt_hsa_parent_of_packet(const struct gt_traced_queue *queue, uint64_t index)
{
    uint64_t key = key_of(queue->handle, index), entry = gt_load(&senders[key % GT_COUNT(senders)]);
    return entry >> 32 == (uint32_t)(key >> SLOT_BITS) ? entry : 0;
}

GT_RARE static uint64_t add(handle_t handle, uint64_t count, uint64_t (*next)(handle_t, uint64_t))
{
    uint64_t first = next(handle, count);
    note(handle, first, count);
    return first;
}

GT_RARE static uint64_t cas(handle_t handle, uint64_t expected, uint64_t index,
                            uint64_t (*next)(handle_t, uint64_t, uint64_t))
{
    uint64_t first = next(handle, expected, index);
    if (first == expected && index > first)
        note(handle, first, index - first);
    return first;
}

GT_RARE static void store(handle_t handle, uint64_t index, void (*next)(handle_t, uint64_t))
{
    uint64_t first = (*gt_hsa_slots.queue_load_write_index_relaxed)(handle);
    if (index > first)
        note(handle, first, index - first);
    next(handle, index);
}

#define DEFINE_add(name)                                                                           \
    static uint64_t on_##name(handle_t handle, uint64_t count)                                     \
    {                                                                                              \
        return gt_linking() ? add(handle, count, next_##name) : next_##name(handle, count);        \
    }
#define DEFINE_cas(name)                                                                           \
    static uint64_t on_##name(handle_t handle, uint64_t expected, uint64_t index)                  \
    {                                                                                              \
        return gt_linking() ? cas(handle, expected, index, next_##name)                            \
                            : next_##name(handle, expected, index);                                \
    }
#define DEFINE_store(name)                                                                         \
    static void on_##name(handle_t handle, uint64_t index)                                         \
    {                                                                                              \
        gt_linking() ? store(handle, index, next_##name) : next_##name(handle, index);             \
    }

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(store, relaxed) X(store, screlease)                                                          \
    X(add, relaxed) X(add, scacquire) X(add, screlease) X(add, scacq_screl)                        \
    X(cas, relaxed) X(cas, scacquire) X(cas, screlease) X(cas, scacq_screl)
/* clang-format on */

#define DEFINE_AS(verb, name)                                                                      \
    static __typeof__(gt_hsa.name) next_##name;                                                    \
    DEFINE_##verb(name)
#define DEFINE(verb, order) DEFINE_AS(verb, queue_##verb##_write_index_##order)
CALLS(DEFINE)

void gt_hsa_attach_senders(void)
{
#define CHAIN_TO(name) next_##name = *gt_hsa_slots.name, GT_HSA_REPLACE(name);
#define CHAIN(verb, order) CHAIN_TO(queue_##verb##_write_index_##order)
    CALLS(CHAIN)
}
