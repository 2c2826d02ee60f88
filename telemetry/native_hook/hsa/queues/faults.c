/* Overhears the runtime as it tells of a fault. What it and the program then do is unchanged. */
#include <inttypes.h>
#include <stdio.h>

#include "core/flight.h"
#include "queue.h"

typedef void (*error_callback)(gt_hsa_status status, struct gt_hsa_queue *source, void *data);

static const char FIND_LAUNCH[] =
    "Run it with AMD_SERIALIZE_KERNEL=3 to find the launch, or under rocgdb to find the line.";
static const char CHECK_HARDWARE[] =
    "Read what amdgpu wrote in the node's kernel log: this may not be the program's doing.";

static void report(uint32_t device, const char *error, const char *cause, const char *advice)
{
    GT_KEEP_ERRNO;
    gt_hsa_poller_catch_up(); /* So that fewer launches are suspected. */
    gt_device_faulted(device, error, cause, advice, NULL);
}

static void report_memory_fault(const struct gt_hsa_event *event)
{
    const char *error = "HSA_AMD_GPU_MEMORY_FAULT_EVENT";
    uint32_t device = gt_hsa_device(event->agent);
    char cause[64];
    snprintf(cause, sizeof cause, "a kernel or copy used the illegal address 0x%" PRIx64,
             event->virtual_address);
    if (event->fault_reason_mask &
        (GT_HSA_AMD_MEMORY_FAULT_DRAMECC | GT_HSA_AMD_MEMORY_FAULT_SRAMECC))
        report(device, error, "its memory had an uncorrectable error", CHECK_HARDWARE);
    else
        report(device, error, cause, FIND_LAUNCH);
}

/* The runtime aborts unless some handler claims success, so we never do. */
static gt_hsa_status on_event(const struct gt_hsa_event *event, void *data)
{
    (void)data;
    if (gt_active() && event->event_type == GT_HSA_AMD_GPU_MEMORY_FAULT_EVENT)
        report_memory_fault(event);
    if (gt_active() && event->event_type == GT_HSA_AMD_GPU_HW_EXCEPTION_EVENT)
        report(gt_hsa_device(event->agent), "HSA_AMD_GPU_HW_EXCEPTION_EVENT",
               "the driver reset it after a hang or a memory error", CHECK_HARDWARE);
    return GT_HSA_STATUS_ERROR;
}

void gt_hsa_attach_faults(void)
{
    gt_hsa.amd_register_system_event_handler(on_event, NULL);
}

static void report_queue_error(gt_hsa_status status, uint32_t device)
{
#define KNOWN(error, cause, advice)                                                                \
    if (status == GT_##error)                                                                      \
        return report(device, #error, cause, advice);
    KNOWN(HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION, "a kernel used an illegal address",
          FIND_LAUNCH)
    KNOWN(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION, "a kernel ran an illegal instruction", FIND_LAUNCH)
    KNOWN(HSA_STATUS_ERROR_EXCEPTION, "a kernel trapped, as on a failed assertion", FIND_LAUNCH)
    KNOWN(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, "a queue held a malformed packet", FIND_LAUNCH)
    KNOWN(HSA_STATUS_ERROR_OUT_OF_RESOURCES, "there was no memory for a kernel's scratch space",
          "Leave more of the GPU's memory free.")
    char error[32];
    snprintf(error, sizeof error, "HSA status %#x", status);
    report(device, error, "a queue could not run a launch", FIND_LAUNCH);
}

/* A program has few callbacks. With a stand-in for each, no data has to outlive a queue. */
#define SLOTS(X) X(0) X(1) X(2) X(3)
#define STAND_IN_NAME(slot) stand_in_##slot,
#define STAND_IN(slot)                                                                             \
    static void stand_in_##slot(gt_hsa_status status, struct gt_hsa_queue *source, void *data)     \
    {                                                                                              \
        if (gt_active())                                                                           \
            report_queue_error(status, gt_hsa_device_of_queue(source));                            \
        gt_load_acquire (&callbacks[slot])(status, source, data);                                  \
    }

static error_callback callbacks[4];
SLOTS(STAND_IN)
static const error_callback stand_ins[GT_COUNT(callbacks)] = {SLOTS(STAND_IN_NAME)};

void *gt_hsa_overhear(void *on_error)
{
    /* With none, the runtime puts in a callback of its own, which we could not call. */
    for (size_t i = 0; on_error && gt_active() && i < GT_COUNT(callbacks); i++) {
        error_callback held = NULL;
        if (on_error == stand_ins[i] || gt_swap_if(&callbacks[i], &held, on_error) ||
            held == on_error)
            return stand_ins[i];
    }
    return on_error;
}
