#include "driver.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "core/objects.h"
#include "next_dlsym.h"

/* Until samples have been measured. Hosts differ threefold, and this is for a slow one. */
enum {
    SAMPLE_COST_NS = 35000,
};

GT_HOT struct gt_driver gt_driver;
static bool launches_block;

static CUresult not_supported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *find(void *driver, const char *symbol)
{
    void *found = gt_next_dlsym()(driver, symbol);
    if (!found)
        dlerror();
    return found ?: (void *)not_supported;
}

/* Keeps the driver loaded for good, but only one that has been initialised: a program may try one
 * library, close it and open another. Threads that race here store the same values, and a lock
 * could deadlock with the loader's. */
static bool adopt_driver(void)
{
    void *driver = dlopen(GT_DRIVER_NAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) {
        dlerror();
        return false;
    }
    CUresult (*get_current)(CUcontext *) = find(driver, "cuCtxGetCurrent");
    CUcontext current;
    if (get_current(&current) != CUDA_SUCCESS) {
        dlclose(driver);
        return false;
    }
#define GT_DRIVER_CALL(name, suffix, since, parameters)                                            \
    gt_store(&gt_driver.name, (CUresult(*) parameters)find(driver, #name #suffix));
#include "driver_calls.h"
    return true;
}

bool gt_start_tracing(void)
{
    /* Inherited by a forked child, which so stays away from the driver and from our locks. */
    static bool decided;
    if (gt_load_acquire(&decided))
        return gt_active();
    GT_KEEP_ERRNO;
    if (!adopt_driver())
        return false; /* The program's call will fail too. */
    /* Now, since the driver has read it and ignores a later change. */
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    gt_store(&launches_block, blocking && blocking[0] == '1');
    gt_start("cuda", SAMPLE_COST_NS);
    gt_store_release(&decided, true);
    return gt_active();
}

bool gt_launches_block(void)
{
    return gt_load(&launches_block);
}

struct gt_pointer gt_pointer(CUdeviceptr address)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    struct gt_pointer pointer = {.ordinal = -1};
    /* Unlike its singular, this call does not fail on memory that the driver has never seen. */
    gt_driver.cuPointerGetAttributes(GT_COUNT(wanted), wanted,
                                     (void *[]){&pointer.type, &pointer.managed, &pointer.ordinal},
                                     address);
    return pointer;
}

struct gt_visit gt_enter(CUcontext context)
{
    struct gt_visit visit = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    gt_driver.cuThreadExchangeStreamCaptureMode(&visit.mode);
    visit.entered = gt_driver.cuCtxPushCurrent(context) == CUDA_SUCCESS;
    return visit;
}

void gt_leave(struct gt_visit visit)
{
    CUcontext left;
    if (visit.entered)
        gt_driver.cuCtxPopCurrent(&left);
    gt_driver.cuThreadExchangeStreamCaptureMode(&visit.mode);
}
