#include "faults.h"

#include "core/flight.h"
#include "watch.h"

static const char SANITIZE[] = "Run it under compute-sanitizer to find the line, or with "
                               "CUDA_LAUNCH_BLOCKING=1 to find the launch.";
static const char READ_ASSERT[] = "Read the assertion in the program's standard error, and run it "
                                  "with CUDA_LAUNCH_BLOCKING=1 to find the launch.";
static const char CHECK_HARDWARE[] = "Look for an Xid in the node's kernel log, and have the GPU "
                                     "checked: this is seldom the program's doing.";
static const char SHORTEN[] = "Shorten the kernel, or use a GPU that drives no display.";
static const char READ_MPS_LOG[] = "Read the MPS server's log to see who asked for that.";

static const struct fault {
    int code;
    const char *error, *cause, *advice;
} faults[] = {
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "its memory had an uncorrectable error", CHECK_HARDWARE},
    {220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", "a link had an uncorrectable error", CHECK_HARDWARE},
    {226, "CUDA_ERROR_CONTAINED", "an access to a peer failed, or the hardware did",
     CHECK_HARDWARE},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "a kernel used an illegal address", SANITIZE},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel ran past the driver's time limit", SHORTEN},
    {710, "CUDA_ERROR_ASSERT", "an assertion failed in a kernel", READ_ASSERT},
    {714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "a kernel overran or corrupted its stack", SANITIZE},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "a kernel ran an illegal instruction", SANITIZE},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "a kernel used a misaligned address", SANITIZE},
    {717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "a kernel used the wrong address space", SANITIZE},
    {718, "CUDA_ERROR_INVALID_PC", "a kernel jumped to an invalid address", SANITIZE},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "a kernel raised an exception", SANITIZE},
    {721, "CUDA_ERROR_TENSOR_MEMORY_LEAK", "a kernel left tensor memory allocated", SANITIZE},
    {810, "CUDA_ERROR_MPS_CLIENT_TERMINATED", "the MPS server ended its work", READ_MPS_LOG},
};

GT_RARE void gt_notice_error(const struct gt_context *context, CUresult result,
                             struct gt_op *launched)
{
    static bool any_noticed;
    const struct fault *fault = faults;
    while (fault < faults + GT_COUNT(faults) && fault->code != (int)result)
        fault++;
    /* The thread's current context is only a guess, and may be on a GPU that is well. */
    if (fault == faults + GT_COUNT(faults) || !gt_active() || (!context && gt_load(&any_noticed)))
        return;
    GT_KEEP_ERRNO;
    gt_store(&any_noticed, true);
    CUcontext current = NULL;
    if (!context && gt_driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS)
        context = gt_known_context(current);
    /* Unless launches block, one that gives the error came after the fault and never ran. */
    gt_device_faulted(context ? context->device : GT_HOST, fault->error, fault->cause,
                      fault->advice, gt_launches_block() ? launched : NULL);
}
