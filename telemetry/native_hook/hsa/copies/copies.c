/* The runtime's asynchronous copies. */
#include <stdlib.h>
#include <string.h>

#include "copies.h"

#define PAGE_BYTES 4096

/* The runtime's settings by which it copies with kernels instead. */
static bool dma_is_off, peer_dma_is_off;

static GT_THREAD_LOCAL uint64_t just_pinned_bytes;

void gt_hsa_copies_note_pinning(uint64_t bytes)
{
    just_pinned_bytes = bytes;
}

/* HIP pins the pages around pageable memory just before each large copy. */
static bool was_just_pinned(uint64_t bytes)
{
    uint64_t pinned = just_pinned_bytes;
    just_pinned_bytes = 0;
    return bytes && pinned >= bytes && pinned - bytes < 2 * PAGE_BYTES;
}

/* A copy between two GPUs is charged to its source, if this process can see that. */
struct gt_op *gt_hsa_copy_op(uint32_t to, uint32_t from, uint8_t flags, uint64_t bytes)
{
    enum gt_direction direction;
    if (from == GT_HOST)
        direction = to == GT_HOST ? GT_HOST_TO_HOST : GT_HOST_TO_DEVICE;
    else if (to == GT_HOST)
        direction = GT_DEVICE_TO_HOST;
    else
        direction = to == from ? GT_DEVICE_TO_DEVICE : GT_PEER_TO_PEER;
    if ((from == GT_HOST) != (to == GT_HOST) && was_just_pinned(bytes))
        flags |= GT_OP_PAGEABLE;
    uint32_t device = from == GT_HOST || from == GT_HSA_HIDDEN_GPU ? to : from;
    return gt_copy_op(device == GT_HSA_HIDDEN_GPU ? GT_HOST : device, flags, direction, bytes);
}

struct gt_op *gt_hsa_async_copy_op(const void *destination, uint32_t to, const void *source,
                                   uint32_t from, uint8_t flags, uint64_t bytes)
{
    /* Callers name a GPU for host memory in order to choose who does the copy. */
    if (to != GT_HOST && from != GT_HOST) {
        to = gt_hsa_locate((uintptr_t)destination, to);
        from = gt_hsa_locate((uintptr_t)source, from);
    }
    return gt_hsa_copy_op(to, from, flags, bytes);
}

static bool goes_by_dma(uint32_t to, uint32_t from, bool forced)
{
    if (to == from)
        return forced && !dma_is_off;
    return !dma_is_off && (to == GT_HOST || from == GT_HOST || !peer_dma_is_off);
}

/* The runtime ignores a copy of no bytes, and leaves its signal as it is. */
static struct gt_copy begin(const void *destination, uint32_t to, const void *source, uint32_t from,
                            uint64_t bytes, bool by_dma, uint64_t signal)
{
    struct gt_copy copy = {.bytes = bytes, .signal = signal, .by_dma = by_dma};
    if (!bytes || !signal)
        return copy;
    if (gt_counting()) {
        uint8_t flags = gt_hsa_untimed_unless_full();
        if (!flags && !gt_copy_signal_is_plain(signal))
            flags = GT_OP_UNTIMED;
        copy.op = gt_hsa_async_copy_op(destination, to, source, from, flags, bytes);
    }
    /* At every level, since the signal may be on loan to a kernel's timer from before. */
    gt_hsa_signal_given_to_copy(signal, copy.op ? copy.op->device : GT_HOST);
    if (copy.op && !(copy.op->flags & GT_OP_UNTIMED))
        gt_copy_timer_start(&copy);
    if (!copy.timer)
        gt_copy_signal_pass(signal);
    return copy;
}

static gt_hsa_status end(const struct gt_copy *copy, gt_hsa_status status)
{
    if (copy->op && status == GT_HSA_STATUS_SUCCESS)
        gt_count(copy->op, NULL, copy->bytes);
    if (copy->timer)
        gt_copy_timer_submitted(copy->timer, status == GT_HSA_STATUS_SUCCESS);
    else if (copy->lost && status == GT_HSA_STATUS_SUCCESS)
        gt_lose(GT_LOSS_NO_TIMER);
    return status;
}

static struct gt_copy begin_linear(const void *destination, uint64_t to_agent, const void *source,
                                   uint64_t from_agent, uint64_t bytes, bool force_dma,
                                   uint64_t signal)
{
    if (!gt_active())
        return (struct gt_copy){.signal = signal};
    uint32_t to = gt_hsa_device(to_agent), from = gt_hsa_device(from_agent);
    return begin(destination, to, source, from, bytes, goes_by_dma(to, from, force_dma), signal);
}

static gt_hsa_status on_amd_memory_async_copy(void *destination, uint64_t to, const void *source,
                                              uint64_t from, size_t bytes, uint32_t wait_count,
                                              const uint64_t *waits, uint64_t done)
{
    struct gt_copy copy = begin_linear(destination, to, source, from, bytes, false, done);
    return end(&copy, gt_hsa.amd_memory_async_copy(destination, to, source, from, bytes, wait_count,
                                                   waits, copy.signal));
}

static gt_hsa_status on_amd_memory_async_copy_on_engine(void *destination, uint64_t to,
                                                        const void *source, uint64_t from,
                                                        size_t bytes, uint32_t wait_count,
                                                        const uint64_t *waits, uint64_t done,
                                                        uint32_t engine, bool force_dma)
{
    struct gt_copy copy = begin_linear(destination, to, source, from, bytes, force_dma, done);
    return end(&copy, gt_hsa.amd_memory_async_copy_on_engine(destination, to, source, from, bytes,
                                                             wait_count, waits, copy.signal, engine,
                                                             force_dma));
}

static gt_hsa_status on_amd_memory_async_copy_rect(const struct gt_hsa_pitched_ptr *destination,
                                                   const struct gt_hsa_dim3 *destination_offset,
                                                   const struct gt_hsa_pitched_ptr *source,
                                                   const struct gt_hsa_dim3 *source_offset,
                                                   const struct gt_hsa_dim3 *range, uint64_t agent,
                                                   uint32_t direction, uint32_t wait_count,
                                                   const uint64_t *waits, uint64_t done)
{
    struct gt_copy copy = {.signal = done};
    if (gt_active() && destination && source && range) {
        uint32_t gpu = gt_hsa_device(agent);
        bool to_gpu = direction == GT_hsaHostToDevice || direction == GT_hsaDeviceToDevice;
        bool from_gpu = direction == GT_hsaDeviceToHost || direction == GT_hsaDeviceToDevice;
        copy =
            begin(destination->base, to_gpu ? gpu : GT_HOST, source->base, from_gpu ? gpu : GT_HOST,
                  (uint64_t)range->x * range->y * range->z, true, done);
    }
    return end(&copy, gt_hsa.amd_memory_async_copy_rect(destination, destination_offset, source,
                                                        source_offset, range, agent, direction,
                                                        wait_count, waits, copy.signal));
}

static bool is_set_to_zero(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "0") == 0;
}

void gt_hsa_attach_copies(struct gt_hsa_table *amd)
{
    dma_is_off = is_set_to_zero("HSA_ENABLE_SDMA");
    peer_dma_is_off = is_set_to_zero("HSA_ENABLE_PEER_SDMA");
    gt_copy_profiling_attach();
    gt_copy_forwarding_attach();
    gt_hsa_attach_batch_copies(amd);
    gt_hsa_attach_blocking_copies();
    GT_HSA_REPLACE(amd_memory_async_copy);
    GT_HSA_REPLACE(amd_memory_async_copy_on_engine);
    GT_HSA_REPLACE(amd_memory_async_copy_rect);
}

void gt_hsa_detach_copies(void)
{
    gt_copy_timers_detach();
}
