#include "contexts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/map.h"

GT_HOT uint64_t gt_handles_epoch;

static struct gt_map contexts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_context *all, *unused;
static uint32_t last_serial;

static uint32_t describe_device(CUdevice ordinal)
{
    CUuuid uuid;
    char model[128] = "";
    if (gt_driver.cuDeviceGetUuid(&uuid, ordinal) != CUDA_SUCCESS)
        return GT_HOST;
    gt_driver.cuDeviceGetName(model, sizeof model - 1, ordinal);

    /* As nvidia-smi spells it. Only a partition's name, such as "H100 MIG 1g.10gb", shows it. */
    char id[sizeof "GPU-" + 2 * sizeof uuid + 4];
    char *end = stpcpy(id, strstr(model, " MIG ") ? "MIG" : "GPU");
    for (size_t i = 0; i < sizeof uuid; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, 4, starts_group ? "-%02x" : "%02x", (uint8_t)uuid.bytes[i]);
    }
    uint32_t device = gt_device(id, model);
    size_t capacity;
    if (gt_driver.cuDeviceTotalMem(&capacity, ordinal) == CUDA_SUCCESS)
        gt_memory_capacity(device, capacity);
    return device;
}

uint32_t gt_device_of(CUdevice ordinal)
{
    static uint32_t devices[GT_MAX_DEVICES];
    if (ordinal < 0 || ordinal >= GT_MAX_DEVICES)
        return GT_HOST;
    if (gt_load_acquire(&devices[ordinal]) == GT_HOST)
        gt_store_release(&devices[ordinal], describe_device(ordinal));
    return gt_load(&devices[ordinal]);
}

struct gt_context *gt_known_context(CUcontext handle)
{
    return handle ? gt_map_get(&contexts, (uintptr_t)handle) : NULL;
}

static struct gt_context *add(CUcontext handle, CUdevice ordinal, uint32_t device)
{
    if (!unused && (unused = calloc(1, sizeof *unused))) {
        unused->serial = ++last_serial;
        unused->next = all;
        gt_store_release(&all, unused);
    }
    struct gt_context *context = unused;
    if (!context)
        return NULL;
    context->handle = handle;
    context->ordinal = ordinal;
    context->device = device;
    if (!gt_map_put(&contexts, (uintptr_t)handle, context))
        return NULL;
    unused = context->next_unused;
    return context;
}

GT_RARE static struct gt_context *meet(CUcontext handle)
{
    CUdevice ordinal;
    struct gt_visit visit = gt_enter(handle);
    bool alive = visit.entered && gt_driver.cuCtxGetDevice(&ordinal) == CUDA_SUCCESS;
    gt_leave(visit);
    if (!alive)
        return NULL;
    uint32_t device = gt_device_of(ordinal);
    pthread_mutex_lock(&lock);
    struct gt_context *context = gt_known_context(handle) ?: add(handle, ordinal, device);
    pthread_mutex_unlock(&lock);
    return context;
}

struct gt_context *gt_context(CUcontext handle)
{
    if (!handle && (gt_driver.cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle))
        return NULL;
    return gt_known_context(handle) ?: meet(handle);
}

struct gt_context *gt_all_contexts(void)
{
    return gt_load_acquire(&all);
}

void gt_hide_context(struct gt_context *context)
{
    pthread_mutex_lock(&lock);
    if (gt_known_context(context->handle) == context)
        gt_map_remove(&contexts, (uintptr_t)context->handle);
    gt_add_release(&gt_handles_epoch, 1);
    pthread_mutex_unlock(&lock);
}

void gt_show_context(struct gt_context *context)
{
    pthread_mutex_lock(&lock);
    gt_map_put(&contexts, (uintptr_t)context->handle, context);
    pthread_mutex_unlock(&lock);
}

void gt_forget_context(struct gt_context *context)
{
    gt_hide_context(context);
    pthread_mutex_lock(&lock);
    if (context->handle) {
        context->handle = NULL;
        context->next_unused = unused;
        unused = context;
    }
    pthread_mutex_unlock(&lock);
}
