#include "switches.h"

#include "buffers.h"
#include "library.h"

static const uint32_t kinds[] = {GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 GT_CUPTI_ACTIVITY_KIND_MEMCPY, GT_CUPTI_ACTIVITY_KIND_MEMCPY2,
                                 GT_CUPTI_ACTIVITY_KIND_MEMSET};

/* Each takes 3 MB of the GPU, for 100,000 records. Beyond the limit, records come without times. */
enum {
    OUR_DEVICE_BUFFERS = 8,
    DEFAULT_DEVICE_BUFFERS = 250,
};

static void limit_device_buffers(size_t count)
{
    size_t bytes = sizeof count;
    gt_cupti.cuptiActivitySetAttribute(GT_CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &bytes,
                                       &count);
}

static void ignore(void *argument, uint32_t domain, uint32_t id, const void *data)
{
    (void)argument, (void)domain, (void)id, (void)data;
}

/* Most profilers subscribe, which only one can. To stay subscribed would lock a later one out. */
int gt_claim_cupti(void)
{
    void *subscriber;
    int result = gt_cupti.cuptiSubscribe(&subscriber, ignore, NULL);
    if (result != GT_CUPTI_SUCCESS)
        return result;
    gt_cupti.cuptiUnsubscribe(subscriber);
    return gt_cupti.cuptiActivityRegisterCallbacks(gt_lend_buffer, gt_return_buffer);
}

int gt_switch_records_on(void)
{
    limit_device_buffers(OUR_DEVICE_BUFFERS);
    int result = GT_CUPTI_SUCCESS;
    for (size_t i = 0; i < GT_COUNT(kinds) && result == GT_CUPTI_SUCCESS; i++)
        result = gt_cupti.cuptiActivityEnable(kinds[i]);
    if (result != GT_CUPTI_SUCCESS)
        gt_switch_records_off();
    return result;
}

void gt_switch_records_off(void)
{
    for (size_t i = 0; i < GT_COUNT(kinds); i++)
        gt_cupti.cuptiActivityDisable(kinds[i]);
    limit_device_buffers(DEFAULT_DEVICE_BUFFERS); /* For a profiler that comes after us. */
}
