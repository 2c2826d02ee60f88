/* Another profiler, linked to CUPTI as PyTorch's is. */
#include <stdlib.h>

#include "cuda/cupti/abi.h"

#define DECLARE(name, parameters) int name parameters;
GT_CUPTI_CALLS(DECLARE)

enum {
    BUFFER_BYTES = 1 << 20,
};

int kernels_seen, foreign_buffers;

static void lend(uint8_t **memory, size_t *bytes, size_t *max_records)
{
    *memory = malloc(*bytes = BUFFER_BYTES);
    *max_records = 0;
}

static void give_back(void *context, uint32_t stream, uint8_t *memory, size_t bytes, size_t filled)
{
    foreign_buffers += bytes != BUFFER_BYTES;
    for (void *record = NULL; cuptiActivityGetNextRecord(memory, filled, &record) == 0;)
        kernels_seen += bytes == BUFFER_BYTES && ((struct gt_cupti_kernel *)record)->end;
    free(memory);
}

int subscribe(void)
{
    void *subscriber;
    return cuptiSubscribe(&subscriber, NULL, NULL);
}

int start(void)
{
    return cuptiActivityRegisterCallbacks(lend, give_back)
               ?: cuptiActivityEnable(GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

int stop(void)
{
    cuptiActivityDisable(GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityFlushAll(GT_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return kernels_seen;
}
