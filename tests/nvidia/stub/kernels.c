/* A module or library holds one kernel. Its image is the text "NS_PER_BLOCK
 * [blocking|late|idle|faults]". An idle kernel's launch returns at once and runs nothing. A launch
 * with parameters takes as many times longer as the first of them says. */
#include "stub.h"

/* The host's share of a launch, which events without a gate would take for the kernel's. */
enum {
    LAUNCH_NS = 20000
};

struct CUfunc_st {
    char *name;
    uint64_t ns_per_block;
    bool in_use, in_library, loaded, blocking, late, idle, faults;
};

/* The first free slot is taken, so handles come back after an unload, as real ones do. The second
 * of each pair is the function that a library's kernel has in the context. */
static struct CUfunc_st slots[1024][2];

static CUresult load_image(void **handle, const char *image, bool in_library)
{
    LOCKED;
    size_t i = 0;
    while (slots[i][0].in_use)
        i++;
    slots[i][0] = (struct CUfunc_st){.ns_per_block = strtoull(image, NULL, 10),
                                     .in_use = true,
                                     .in_library = in_library,
                                     .blocking = strstr(image, "blocking"),
                                     .late = strstr(image, "late"),
                                     .idle = strstr(image, "idle"),
                                     .faults = strstr(image, "faults")};
    slots[i][1] = (struct CUfunc_st){0};
    *handle = slots[i];
    return CUDA_SUCCESS;
}

API cuModuleLoadData(void **module, const char *image)
{
    return load_image(module, image, false);
}

API cuLibraryLoadData(void **library, const char *image)
{
    return load_image(library, image, true);
}

API cuModuleGetFunction(CUfunction *function, CUfunction module, const char *name)
{
    *function = module;
    module->name = strdup(name);
    return CUDA_SUCCESS;
}

API cuLibraryGetKernel(CUfunction *kernel, CUfunction library, const char *name)
{
    return cuModuleGetFunction(kernel, library, name);
}

API cuModuleUnload(CUfunction module)
{
    LOCKED;
    module->in_use = false;
    return CUDA_SUCCESS;
}

API cuLibraryUnload(CUfunction library)
{
    return cuModuleUnload(library);
}

__attribute__((visibility("default"))) int stub_names_read;

API cuFuncGetName(const char **name, CUfunction function)
{
    gt_add(&stub_names_read, 1);
    *name = function->name;
    return function->in_library ? INVALID_HANDLE : CUDA_SUCCESS;
}

API cuKernelGetName(const char **name, CUfunction kernel)
{
    *name = kernel->name;
    return kernel->in_library ? CUDA_SUCCESS : INVALID_HANDLE;
}

API cuKernelGetFunction(CUfunction *function, CUfunction kernel)
{
    *function = kernel + 1;
    return kernel->in_library ? CUDA_SUCCESS : INVALID_HANDLE;
}

/* Lazy loading waits for the whole context. */
static void load(CUfunction function)
{
    if (!function->loaded)
        wait_for_context(current_context());
    function->loaded = true;
}

API cuFuncLoad(CUfunction function)
{
    LOCKED;
    if (function->in_library)
        return INVALID_HANDLE;
    load(function);
    return CUDA_SUCCESS;
}

/* A late kernel's launch stays in the driver until the next launch is about to be queued, and gets
 * in just ahead of it. */
__attribute__((visibility("default"))) int stub_late_launches;

static void let_late_launch_overtake(CUfunction f)
{
    static bool overtaking;
    if (f && f->late) {
        gt_add(&stub_late_launches, 1);
        while (!gt_exchange(&overtaking, false))
            gt_sleep_ns(GT_MICROSECOND);
    } else if (gt_load(&stub_late_launches)) {
        gt_store(&overtaking, true);
        while (gt_load(&stub_late_launches))
            gt_sleep_ns(GT_MICROSECOND);
    }
}

API cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, CUstream stream, void **parameters, void **extra)
{
    if (f && f->idle)
        return CUDA_SUCCESS;
    for (uint64_t until_ns = gt_now_ns() + LAUNCH_NS; gt_now_ns() < until_ns;)
        continue;
    let_late_launch_overtake(f);
    LOCKED;
    if (!f || !find_stream(stream))
        return f ? INVALID_CONTEXT : INVALID_HANDLE;
    if (bx * by * bz > 1024)
        return INVALID_VALUE;
    bool runs = !find_stream(stream)->capture;
    if (runs)
        load(f->in_library ? f + 1 : f);
    struct CUgraphNode_st node = {
        .type = CU_GRAPH_NODE_TYPE_KERNEL,
        .duration_ns = f->ns_per_block * gx * gy * gz * (parameters ? *(unsigned *)*parameters : 1),
        .kernel = {f->in_library ? NULL : f, gx, gy, gz, bx, by, bz, .kern = (CUkernel)f},
        .faults = f->faults,
    };
    CUresult result = submit(stream, node);
    if (f->late) {
        gt_subtract(&stub_late_launches, 1);
        unlock_driver(NULL);
        gt_sleep_ns(20 * GT_MILLISECOND); /* So that it is the last to return. */
        lock_driver();
    }
    if (runs && (f->blocking || launches_block)) {
        wait_for_stream(find_stream(stream));
        result = result ?: find_stream(stream)->context->fault;
    }
    return result;
}

API cuLaunchKernel_ptsz(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **parameters, void **extra)
{
    return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream ?: CU_STREAM_PER_THREAD,
                          parameters, extra);
}

API cuLaunchCooperativeKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                              unsigned by, unsigned bz, unsigned shared, CUstream stream,
                              void **parameters)
{
    return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, parameters, NULL);
}

API cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction f, void **parameters, void **extra)
{
    if (!c)
        return INVALID_VALUE;
    return cuLaunchKernel(f, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
                          c->blockDimZ, c->sharedMemBytes, c->hStream, parameters, extra);
}
