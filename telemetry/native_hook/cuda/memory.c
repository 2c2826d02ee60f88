/* Memory that is known by its address. */
#include "memory.h"

#include <string.h>

#include "calls.h"

/* The driver tells only of the current context's device. */
static uint64_t free_bytes_of(uint32_t device)
{
    const struct gt_context *context = gt_context(NULL);
    if (!context || context->device != device)
        return 0;
    size_t free_bytes, capacity;
    struct gt_visit visit = gt_enter(context->handle); /* Lest the question end a capture. */
    bool told = visit.entered && gt_driver.cuMemGetInfo(&free_bytes, &capacity) == CUDA_SUCCESS;
    gt_leave(visit);
    return told ? free_bytes : 0;
}

void gt_report_allocation(struct gt_allocation *allocation, CUresult result, uint64_t begin_ns)
{
    enum gt_outcome outcome = result == CUDA_SUCCESS ? GT_SUCCEEDED : GT_FAILED;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        outcome = GT_OUT_OF_MEMORY;
    if (outcome == GT_OUT_OF_MEMORY && allocation->kind == GT_MEMORY_DEVICE)
        allocation->free_bytes = free_bytes_of(allocation->device);
    gt_memory_allocated(allocation, outcome, begin_ns);
}

void gt_before_allocate(struct gt_allocate_call *call)
{
    if (call->array && !call->bytes)
        return;
    /* A captured allocation is a graph's node, and takes no memory yet. */
    if (gt_tracing() && !(call->stream && gt_captured(call->stream)))
        call->begin_ns = gt_now_ns();
}

static struct gt_context *context_of(const struct gt_allocate_call *call)
{
    if (!call->stream)
        return gt_context(NULL);
    struct gt_stream *stream = gt_stream(call->stream);
    return stream ? stream->context : NULL;
}

/* A pool may be another device's than the stream's, or the host's. */
static void locate(struct gt_allocation *allocation)
{
    struct gt_pointer pointer = gt_pointer(allocation->address);
    if (pointer.managed) {
        allocation->kind = GT_MEMORY_MANAGED;
    } else if (pointer.type == CU_MEMORYTYPE_HOST) {
        allocation->kind = GT_MEMORY_PINNED;
        allocation->device = GT_HOST;
    } else if (pointer.type == CU_MEMORYTYPE_DEVICE && pointer.ordinal >= 0) {
        allocation->device = gt_device_of(pointer.ordinal);
    }
}

void gt_after_allocate(struct gt_allocate_call *call, CUresult result)
{
    struct gt_context *context = call->begin_ns ? context_of(call) : NULL;
    if (!context)
        return;
    struct gt_allocation allocation = {
        .bytes = call->bytes,
        /* Stream-ordered memory belongs to a pool, which outlives contexts. */
        .owner = call->stream ? 0 : (uintptr_t)(context->primary ?: context),
        .device = call->kind == GT_MEMORY_PINNED ? GT_HOST : context->device,
        .flags = call->flags | (call->stream ? GT_MEMORY_STREAM_ORDERED : 0),
        .kind = call->kind,
    };
    if (result == CUDA_SUCCESS) {
        if (call->address)
            memcpy(&allocation.address, call->address, sizeof allocation.address);
        if (!allocation.address)
            return; /* Nothing was asked for, and nothing will be freed. */
        if (call->pitch)
            allocation.bytes = *call->pitch * call->rows;
        if (call->from_pool)
            locate(&allocation);
    }
    gt_report_allocation(&allocation, result, call->begin_ns);
}

void gt_before_free(struct gt_free_call *call)
{
    if (!gt_active() || !call->address)
        return;
    call->begin_ns = gt_now_ns();
    call->claim = gt_memory_claim(call->address, call->flags);
}

void gt_after_free(struct gt_free_call *call, CUresult result)
{
    if (call->claim)
        gt_memory_settle(call->claim, result == CUDA_SUCCESS, call->begin_ns);
}
