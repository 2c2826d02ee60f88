/* The driver's life, its devices and their contexts. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "stub.h"

enum {
    DEVICES = 3
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t initialised_by;
static bool torn_down;
static int visible[DEVICES], visible_count;
static struct CUctx_st primaries[DEVICES];
static _Thread_local CUcontext stack[8];
static _Thread_local int depth;

void violation(const char *what)
{
    fprintf(stderr, "stub driver: %s\n", what);
    _exit(70);
}

void linger(const char *variable)
{
    if (getenv(variable))
        gt_sleep_ns(atoi(getenv(variable)) * GT_MILLISECOND);
}

int lock_driver(void)
{
    if (initialised_by && initialised_by != getpid())
        violation("called in a forked child");
    pthread_mutex_lock(&lock);
    if (torn_down)
        violation("called after its exit handler");
    advance_streams();
    return 0;
}

void unlock_driver(int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

/* Lingers, so that a thread which is still polling gets caught. */
static void tear_down(void)
{
    gt_store(&torn_down, true);
    gt_sleep_ns(25 * GT_MILLISECOND);
}

API cuDriverGetVersion(int *version)
{
    *version = atoi(getenv("STUB_DRIVER_VERSION") ?: "13000");
    return CUDA_SUCCESS;
}

bool launches_block;

API cuInit(unsigned flags)
{
    linger("STUB_INIT_WAITS");
    if (getenv("STUB_INIT_ERROR"))
        return atoi(getenv("STUB_INIT_ERROR"));
    LOCKED;
    if (initialised_by)
        return CUDA_SUCCESS;
    initialised_by = getpid();
    launches_block = getenv("CUDA_LAUNCH_BLOCKING");
    for (const char *c = getenv("CUDA_VISIBLE_DEVICES") ?: "0,1,2"; *c; c++)
        if (*c != ',')
            visible[visible_count++] = *c - '0';
    atexit(tear_down);
    return CUDA_SUCCESS;
}

API cuDeviceGetCount(int *count)
{
    *count = visible_count;
    return CUDA_SUCCESS;
}

/* With STUB_MIG, each device is the partition of that number. */
API cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(0xa0 + 16 * visible[device] + i);
    if (getenv("STUB_MIG"))
        uuid->bytes[15] = (char)atoi(getenv("STUB_MIG"));
    return CUDA_SUCCESS;
}

API cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, size, "Stub GPU %d%s", visible[device],
             getenv("STUB_MIG") ? " MIG 1g.10gb" : "");
    return CUDA_SUCCESS;
}

CUcontext current_context(void)
{
    return depth && stack[depth - 1]->alive ? stack[depth - 1] : NULL;
}

API cuCtxGetCurrent(CUcontext *context)
{
    *context = depth ? stack[depth - 1] : NULL;
    return initialised_by ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

API cuCtxPushCurrent_v2(CUcontext context)
{
    LOCKED;
    if (!context->alive)
        violation("a destroyed context was made current");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

API cuCtxPopCurrent_v2(CUcontext *context)
{
    if (!depth)
        return INVALID_CONTEXT;
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

API cuCtxGetDevice(CUdevice *device)
{
    LOCKED;
    if (!current_context())
        return INVALID_CONTEXT;
    *device = current_context()->ordinal;
    return CUDA_SUCCESS;
}

API cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    *context = calloc(1, sizeof **context);
    **context = (struct CUctx_st){.ordinal = device, .retained = 1, .alive = true};
    return cuCtxPushCurrent_v2(*context);
}

static CUresult end(CUcontext context)
{
    drop_streams(context);
    context->alive = false;
    context->life++;
    context->fault = CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

API cuCtxDestroy_v2(CUcontext context)
{
    LOCKED;
    if (getenv("STUB_DESTROY_WAITS"))
        wait_for_context(context);
    if (current_context() == context)
        depth--;
    return end(context);
}

API cuCtxAttach(CUcontext *context, unsigned flags)
{
    LOCKED;
    (*context = current_context())->retained++;
    return CUDA_SUCCESS;
}

API cuCtxDetach(CUcontext context)
{
    return gt_subtract(&context->retained, 1) > 1 ? CUDA_SUCCESS : cuCtxDestroy_v2(context);
}

API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    LOCKED;
    *context = &primaries[device];
    (*context)->ordinal = device;
    (*context)->alive = true;
    (*context)->retained++;
    return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    {
        LOCKED;
        if (--primaries[device].retained)
            return CUDA_SUCCESS;
        end(&primaries[device]);
    }
    linger("STUB_LAST_RELEASE_MS");
    return CUDA_SUCCESS;
}

API cuGreenCtxCreate(CUcontext *green, CUdevResourceDesc resources, CUdevice device, unsigned flags)
{
    CUcontext primary;
    *green = calloc(1, sizeof **green);
    **green = (struct CUctx_st){.ordinal = device, .alive = true};
    return cuDevicePrimaryCtxRetain(&primary, device);
}

API cuCtxFromGreenCtx(CUcontext *context, CUcontext green)
{
    *context = green;
    return CUDA_SUCCESS;
}

API cuGreenCtxDestroy(CUcontext green)
{
    return cuCtxDestroy_v2(green) ?: cuDevicePrimaryCtxRelease_v2(green->ordinal);
}

API cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    LOCKED;
    return end(&primaries[device]);
}

API cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    LOCKED;
    *flags = 0;
    *active = primaries[device].alive;
    return CUDA_SUCCESS;
}

API cuCtxSynchronize(void)
{
    LOCKED;
    if (!current_context())
        return INVALID_CONTEXT;
    wait_for_context(current_context());
    return current_context()->fault;
}
