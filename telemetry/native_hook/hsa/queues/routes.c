/* Which way to a queue's packets is safe on this runtime. */
#include <stdlib.h>
#include <strings.h>

#include "queue.h"

enum {
    LAST_SOUND_EXTENSION_MINOR = 14, /* ROCm 7.1. */
};

static bool is_set_to(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcasecmp(text, value) == 0;
}

static bool is_turned_on(const char *name)
{
    return getenv(name) && !is_set_to(name, "") && !is_set_to(name, "0") &&
           !is_set_to(name, "false");
}

/* In ROCm 7.2, a batch of packets that wraps around an intercept queue overruns a buffer in the
 * runtime. Other overruns were found long after, and no release is known to be free of them. */
static const char *reason_not_to_intercept(const struct gt_hsa_table *amd)
{
    uint16_t minor = 0; /* ROCm 6.0 cannot say. */
    gt_hsa.system_get_info(GT_HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, &minor);
    if (amd->version.step_id > GT_HSA_STEP_OF_7_2)
        return "kernels are traced at the doorbell, since this ROCm is newer than 7.2 and its "
               "intercept queues are not known to be safe";
    if (minor > LAST_SOUND_EXTENSION_MINOR)
        return "kernels are traced at the doorbell, since ROCm 7.2's intercept queues can corrupt "
               "memory";
    return NULL;
}

enum gt_route gt_hsa_choose_route(const struct gt_hsa_table *amd)
{
    static const char setting[] = "GPUTAP_HSA_INTERCEPT";
    if (is_set_to(setting, "0")) {
        gt_degrade(GT_STATE_NO_KERNELS, "kernels are not traced, since GPUTAP_HSA_INTERCEPT is 0");
        return GT_ROUTE_NONE;
    }
    if (!gt_hsa_poller_start()) {
        gt_degrade(GT_STATE_NO_KERNELS,
                   "kernels are not traced, since a thread could not be started");
        return GT_ROUTE_NONE;
    }
    if (is_set_to(setting, "1"))
        return GT_ROUTE_INTERCEPT;

    const char *reason = reason_not_to_intercept(amd);
    if (is_set_to(setting, "doorbell"))
        reason = "kernels are traced at the doorbell, as GPUTAP_HSA_INTERCEPT asks";
    else if (getenv(setting) && !is_set_to(setting, ""))
        gt_warn("%s is '%s', and is ignored; set it to 0, 1 or doorbell", setting, getenv(setting));
    gt_note(GT_NOTE_KERNELS, reason);
    return reason ? GT_ROUTE_DOORBELL : GT_ROUTE_INTERCEPT;
}

const char *gt_hsa_reason_against_doorbells(void)
{
    /* We would never see the ring, and the GPU would be told of packets that we hold back. */
    if (is_turned_on("DEBUG_CLR_DIRECT_DOORBELL"))
        return "kernels are not traced, since DEBUG_CLR_DIRECT_DOORBELL is set";
    /* The host cannot reliably read back what it wrote to the GPU's memory. */
    if (is_turned_on("HSA_ALLOCATE_QUEUE_DEV_MEM"))
        return "kernels are not traced, since HSA_ALLOCATE_QUEUE_DEV_MEM is set";
    return NULL;
}
