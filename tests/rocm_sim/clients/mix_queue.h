/* The queues of hsa-mix-client, and the many ways in which programs write to them. */
#ifndef MIX_QUEUE_H
#define MIX_QUEUE_H

#include <pthread.h>
#include <sched.h>

#include "hsa_support.h"
#include "scenario.h"

union packet {
    uint32_t first_word;
    hsa_kernel_dispatch_packet_t kernel;
    hsa_barrier_and_packet_t barrier;
};

enum reserving {
    ADD,
    SWAP,
    STORE_BEFORE_WRITING, /* From here on, for a queue with one producer. */
    STORE_AFTER_WRITING,
    COUNT_AND_STORE, /* Never asks the runtime for the index. */
};

struct mix_queue {
    hsa_queue_t *handle;
    unsigned number, gpu;
    bool is_shared, is_profiled;
    enum reserving first_way, last_way;
    uint64_t counted; /* For COUNT_AND_STORE. */
    pthread_rwlock_t in_use;
};

static _Thread_local uint64_t random_state;

static unsigned below(unsigned limit)
{
    random_state = random_state * 6364136223846793005ul + 1442695040888963407ul;
    return (random_state >> 32) * limit >> 32;
}

static bool one_in(unsigned chances)
{
    return below(chances) == 0;
}

static void open_queue(struct mix_queue *queue)
{
    static unsigned opened;
    static const uint32_t sizes[] = {64, 64, 256, 1024, 4096};
    queue->number = __atomic_add_fetch(&opened, 1, __ATOMIC_RELAXED);
    queue->gpu = below(gpu_count);
    bool is_single = !queue->is_shared && one_in(3);
    /* ROCr 6.3 adds a queue to its GPU's list without a lock, and can corrupt its own heap. */
    static pthread_mutex_t creating = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&creating);
    CHECK(hsa_queue_create(gpus[queue->gpu].agent, sizes[below(sizeof sizes / sizeof *sizes)],
                           is_single ? HSA_QUEUE_TYPE_SINGLE : HSA_QUEUE_TYPE_MULTI, NULL, NULL,
                           UINT32_MAX, UINT32_MAX, &queue->handle));
    pthread_mutex_unlock(&creating);
    queue->counted = 0;
    queue->first_way = ADD;
    queue->last_way = queue->is_shared ? SWAP : STORE_AFTER_WRITING;
    if (!queue->is_shared && one_in(3))
        queue->first_way = queue->last_way = COUNT_AND_STORE;
    else if (one_in(2))
        queue->first_way = queue->last_way = below(1 + queue->last_way);
    queue->is_profiled = !one_in(4);
    if (queue->is_profiled)
        CHECK(hsa_amd_profiling_set_profiler_enabled(queue->handle, 1));
}

static void drain_queue(struct mix_queue *queue)
{
    drain(queue->handle);
    queue->counted++;
}

static void close_queue(struct mix_queue *queue)
{
    drain_queue(queue);
    CHECK(hsa_queue_destroy(queue->handle));
}

static void wait_for_room(hsa_queue_t *queue, uint64_t end)
{
    while (hsa_queue_load_read_index_scacquire(queue) + queue->size < end)
        sched_yield();
}

static uint64_t reserve_by_adding(hsa_queue_t *queue, unsigned count)
{
    uint64_t (*const adds[])(const hsa_queue_t *, uint64_t) = {
        hsa_queue_add_write_index_relaxed, hsa_queue_add_write_index_scacquire,
        hsa_queue_add_write_index_screlease, hsa_queue_add_write_index_scacq_screl};
    uint64_t first = adds[below(4)](queue, count);
    wait_for_room(queue, first + count);
    return first;
}

static uint64_t reserve_by_swapping(hsa_queue_t *queue, unsigned count)
{
    uint64_t (*const swaps[])(const hsa_queue_t *, uint64_t, uint64_t) = {
        hsa_queue_cas_write_index_relaxed, hsa_queue_cas_write_index_scacquire,
        hsa_queue_cas_write_index_screlease, hsa_queue_cas_write_index_scacq_screl};
    for (unsigned which = below(4);;) {
        uint64_t first = hsa_queue_load_write_index_scacquire(queue);
        wait_for_room(queue, first + count);
        if (swaps[which](queue, first, first + count) == first)
            return first;
    }
}

static void ring(hsa_queue_t *queue, uint64_t index)
{
    (one_in(2) ? hsa_signal_store_screlease : hsa_signal_store_relaxed)(queue->doorbell_signal,
                                                                        index);
}

/* Returns the index of the first packet. They must fit the queue. */
static uint64_t write_packets(struct mix_queue *target, const union packet *packets, unsigned count)
{
    enum reserving way = target->first_way + below(target->last_way - target->first_way + 1);
    hsa_queue_t *queue = target->handle;
    uint64_t first = way == ADD               ? reserve_by_adding(queue, count)
                     : way == SWAP            ? reserve_by_swapping(queue, count)
                     : way == COUNT_AND_STORE ? target->counted
                                              : hsa_queue_load_write_index_relaxed(queue);
    if (way == COUNT_AND_STORE)
        target->counted += count;
    wait_for_room(queue, first + count);
    if (way == STORE_BEFORE_WRITING || way == COUNT_AND_STORE)
        hsa_queue_store_write_index_relaxed(queue, first + count);
    if (one_in(8))
        sched_yield(); /* Lets another thread ring for a later packet first. */

    bool rings_for_each = way != STORE_AFTER_WRITING && one_in(4);
    for (unsigned i = 0; i < count; i++) {
        union packet *slot = (union packet *)queue->base_address + (first + i) % queue->size;
        const size_t word = sizeof slot->first_word;
        memcpy((char *)slot + word, (const char *)&packets[i] + word, sizeof *slot - word);
        __atomic_store_n(&slot->first_word, packets[i].first_word, __ATOMIC_RELEASE);
        if (rings_for_each)
            ring(queue, first + i);
    }
    if (way == STORE_AFTER_WRITING)
        hsa_queue_store_write_index_screlease(queue, first + count);
    if (!rings_for_each)
        ring(queue, first + count - 1);
    return first;
}

#endif
