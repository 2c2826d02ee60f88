/* The end of a context, which takes its memory, streams, kernels and graphs, and our events. */
#include "calls.h"
#include "graphs.h"
#include "kernels.h"
#include "poller.h"

/* A primary context keeps its handle from one life to the next. The lock keeps a new life from
 * starting until the last is forgotten. It is recursive for tools that the driver calls back. */
static struct gt_primary {
    pthread_mutex_t lock;
    int32_t references; /* Those that we saw taken. Only speed depends on it. */
} primaries[GT_MAX_DEVICES] = {
    [0 ... GT_MAX_DEVICES - 1] = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP},
};

static struct gt_primary *primary_of(CUdevice device)
{
    return device >= 0 && device < GT_MAX_DEVICES ? &primaries[device] : NULL;
}

static bool primary_is_active(CUdevice device)
{
    unsigned flags;
    int active = 0;
    gt_driver.cuDevicePrimaryCtxGetState(device, &flags, &active);
    return active;
}

/* NULL unless it is active. */
static CUcontext primary_handle(CUdevice device)
{
    CUcontext handle = NULL;
    /* Retaining one that is already active changes nothing but its count. */
    if (primary_is_active(device) &&
        gt_driver.cuDevicePrimaryCtxRetain(&handle, device) == CUDA_SUCCESS)
        gt_driver.cuDevicePrimaryCtxRelease(device);
    return handle;
}

static void meet_green(CUgreenCtx green, CUdevice device)
{
    CUcontext handle, primary = primary_handle(device);
    if (!primary || gt_driver.cuCtxFromGreenCtx(&handle, green) != CUDA_SUCCESS)
        return;
    struct gt_context *context = gt_context(handle);
    if (context)
        context->primary = gt_context(primary);
}

void gt_before_retain_primary(struct gt_retain_primary_call *call)
{
    if ((call->locked = gt_active() && primary_of(call->device)))
        pthread_mutex_lock(&primaries[call->device].lock);
}

void gt_after_retain_primary(struct gt_retain_primary_call *call, CUresult result)
{
    struct gt_primary *primary = primary_of(call->device);
    if (primary && result == CUDA_SUCCESS)
        gt_add(&primary->references, 1);
    if (call->green && result == CUDA_SUCCESS && gt_tracing())
        meet_green(*call->green, call->device);
    if (call->locked)
        pthread_mutex_unlock(&primary->lock);
}

static void forget(struct gt_context *context)
{
    gt_poller_forget(context);
    gt_forget_streams(context);
    gt_forget_graphs(context);
    gt_forget_kernels();
    gt_memory_release_owner((uintptr_t)context);
    context->primary = NULL;
    gt_forget_context(context);
}

void gt_before_release_primary(struct gt_release_primary_call *call)
{
    struct gt_primary *primary = primary_of(call->device);
    if (!(call->locked = primary && gt_active()))
        return;
    pthread_mutex_lock(&primary->lock);
    if ((call->context = gt_known_context(primary_handle(call->device))))
        gt_poller_pause(call->context, call->reset || gt_load(&primary->references) <= 1);
}

void gt_after_release_primary(struct gt_release_primary_call *call, CUresult result)
{
    struct gt_primary *primary = primary_of(call->device);
    if (primary && result == CUDA_SUCCESS && !call->reset)
        gt_subtract(&primary->references, 1);
    if (call->context) {
        if (result == CUDA_SUCCESS && (call->reset || !primary_is_active(call->device)))
            forget(call->context);
        gt_poller_resume(call->context);
    }
    if (call->locked)
        pthread_mutex_unlock(&primary->lock);
}

void gt_before_end_context(struct gt_end_context_call *call)
{
    if (!gt_active() || !(call->context = gt_known_context(call->handle)))
        return;
    gt_poller_pause(call->context, true);
    if (!call->detach) /* Other threads may rightly be using one that is only detached. */
        gt_hide_context(call->context);
}

/* A context must be current to be detached, and stays so unless that was its last use. */
static bool survived_detach(CUcontext handle)
{
    CUcontext current;
    CUdevice device;
    return gt_driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == handle &&
           gt_driver.cuCtxGetDevice(&device) == CUDA_SUCCESS;
}

void gt_after_end_context(struct gt_end_context_call *call, CUresult result)
{
    if (!call->context)
        return;
    if (result == CUDA_SUCCESS && !(call->detach && survived_detach(call->handle)))
        forget(call->context);
    else
        gt_show_context(call->context);
    gt_poller_resume(call->context);
}

/* A green context holds a reference to its device's primary one. */
void gt_before_end_green(struct gt_end_green_call *call)
{
    const struct gt_context *context = NULL;
    if (gt_active() && call->green &&
        gt_driver.cuCtxFromGreenCtx(&call->own.handle, call->green) == CUDA_SUCCESS)
        context = gt_context(call->own.handle);
    call->primary.device = context ? context->ordinal : -1;
    gt_before_release_primary(&call->primary);
    gt_before_end_context(&call->own);
}

void gt_after_end_green(struct gt_end_green_call *call, CUresult result)
{
    gt_after_end_context(&call->own, result);
    gt_after_release_primary(&call->primary, result);
}
