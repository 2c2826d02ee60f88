#include "kernels.h"

#include <string.h>

#include "calls.h"
#include "core/map.h"
#include "forecast.h"
#include "hash.h"
#include "linked.h"

/* Stands for the stratum in the key of a graph's node. */
enum {
    IN_GRAPH = 0xff,
};

/* The first two are by key_of. All are only caches, so they can be emptied at any time. */
static struct gt_map ops, name_hashes, ops_by_setting;
gt_forecast gt_forecasts[1 << GT_FORECAST_BITS];

/* No address uses these bits. */
static uint64_t key_of(CUfunction handle, uint8_t stratum, uint32_t device)
{
    return (uintptr_t)handle ^ (uint64_t)stratum << 48 ^ (uint64_t)device << 56;
}

const char *gt_kernel_name(CUfunction handle)
{
    const char *name = NULL;
    CUresult result = gt_driver.cuFuncGetName(&name, handle);
    if (result != CUDA_SUCCESS)
        result = gt_driver.cuKernelGetName(&name, (CUkernel)handle);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        gt_warn("kernels are counted without names; names need a driver for CUDA 12.3 or later");
    return result == CUDA_SUCCESS && name ? name : "";
}

/* A kernel's first launch loads it, and loading waits for the device, which a shut gate would
 * hold up. Doing the same a moment earlier lets that launch be timed like any other. */
static bool load(CUfunction handle, const struct gt_context *context)
{
    CUfunction function = handle;
    const char *name;
    struct gt_visit visit = gt_enter(context->handle);
    bool loaded = (gt_driver.cuFuncGetName(&name, handle) == CUDA_SUCCESS ||
                   gt_driver.cuKernelGetFunction(&function, (CUkernel)handle) == CUDA_SUCCESS) &&
                  gt_driver.cuFuncLoad(function) == CUDA_SUCCESS;
    gt_leave(visit);
    return loaded;
}

struct gt_kernel_node gt_kernel_node(CUfunction handle, uint32_t device)
{
    uint64_t key = key_of(handle, IN_GRAPH, device);
    struct gt_kernel_node node = {gt_map_get(&ops, key), (uintptr_t)gt_map_get(&name_hashes, key)};
    if (gt_likely(node.op && node.name_hash))
        return node;
    const char *name = gt_kernel_name(handle);
    node.op = gt_named_op(GT_OP_KERNEL, device, GT_OP_IN_GRAPH, 0, name, strlen(name));
    node.name_hash = gt_hash_text(name) | 1;
    gt_map_put(&ops, key, node.op);
    gt_map_put(&name_hashes, key, (void *)node.name_hash);
    return node;
}

/* Returns whether this launch can be timed. */
GT_RARE static bool meet(struct gt_kernel_call *call, uint64_t key, uint8_t stratum)
{
    const struct gt_context *context = call->launch.stream->context;
    const char *name = gt_kernel_name(call->function);
    call->launch.op = gt_named_op(GT_OP_KERNEL, context->device, 0, stratum, name, strlen(name));
    gt_map_put(&ops, key, call->launch.op);
    gt_redirect_linked();
    return load(call->function, context);
}

/* Returns whether this launch can be timed. With no `forecast`, it finds the plain op. */
GT_RARE static bool find_op(struct gt_kernel_call *call, uint64_t key, uint64_t setting,
                            gt_forecast *forecast)
{
    struct gt_launch *launch = &call->launch;
    if (forecast && (launch->op = gt_map_get(&ops_by_setting, setting))) {
        gt_correct_forecast(forecast, setting, launch->op);
        return true;
    }
    if (!(launch->op = gt_map_get(&ops, key)))
        return meet(call, key, gt_stratum_of(call->shape.blocks));
    struct gt_op *own = forecast ? gt_setting_op(setting, launch->op, call->function) : NULL;
    if (own)
        gt_map_put(&ops_by_setting, setting, launch->op = own);
    return true;
}

__attribute__((always_inline)) void gt_before_kernel(struct gt_kernel_call *call)
{
    struct gt_launch *launch = &call->launch;
    if (gt_unlikely(!call->function || !gt_launch_begin(launch, call->stream)))
        return;
    struct gt_stream *stream = launch->stream;
    uint64_t key = key_of(call->function, gt_stratum_of(call->shape.blocks), stream->device);
    uint64_t setting = 0;
    gt_forecast *forecast = NULL;
    /* At full, every launch is timed anyway. */
    if (gt_likely(gt_load(&gt_current_level) == GT_LEVEL_LIGHT)) {
        forecast = gt_forecast_after(&stream->trail);
        setting = gt_follow_trail(&stream->trail, key, call->shape);
        launch->op = gt_foreseen_op(forecast, setting);
        __builtin_prefetch(call->next = gt_forecast_after(&stream->trail));
    }
    bool loaded = gt_likely(launch->op) || find_op(call, key, setting, forecast);
    if (gt_likely(!gt_launch_offer(launch, call->stream, call->shape.blocks) && loaded))
        gt_launch_sample(launch, call->stream);
}

__attribute__((always_inline)) void gt_after_kernel(struct gt_kernel_call *call, CUresult result)
{
    gt_launch_end(&call->launch, result, 0, call->shape.blocks, call->shape.block_size);
    if (gt_likely(call->next))
        gt_fetch_foreseen_op(call->next);
}

void gt_forget_kernels(void)
{
    gt_map_clear(&ops, NULL);
    gt_map_clear(&name_hashes, NULL);
    gt_map_clear(&ops_by_setting, NULL);
    gt_clear_forecasts();
}

void gt_before_unload(struct gt_unload_call *call)
{
    (void)call;
    if (gt_active())
        gt_forget_kernels();
}
