/* CUPTI's account of a process, which shares no code with the hook. The driver loads it from
 * CUDA_INJECTION64_PATH. It writes lines of "what, which, amount" to the file REFERENCE_OUTPUT. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <cupti.h>

#define OK(call)                                                                                   \
    if ((call) != CUPTI_SUCCESS) {                                                                 \
        fprintf(stderr, "%s failed\n", #call);                                                     \
        _Exit(1);                                                                                  \
    }

enum {
    BUFFER_BYTES = 4 << 20,
};

static FILE *output;

/* Later versions of these records only add fields at the end. */
static void write_down(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    const CUpti_ActivityMemory3 *memory = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        fprintf(output, "kernel\t%s\t1\n", kernel->name);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        fprintf(output, "copy\t%d\t%" PRIu64 "\n", copy->copyKind, copy->bytes);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        fprintf(output, "fill\t\t%" PRIu64 "\n", fill->bytes);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2 &&
             memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION)
        fprintf(output, "allocation\t%d\t%" PRIu64 "\n", memory->memoryKind, memory->bytes);
}

/* Not every successful cuMemCreate has a memory record, so the calls themselves are watched. */
static void write_down_handle(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void *data)
{
    (void)unused;
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id != CUPTI_DRIVER_TRACE_CBID_cuMemCreate ||
        call->callbackSite != CUPTI_API_EXIT || *(CUresult *)call->functionReturnValue)
        return;
    const cuMemCreate_params *asked = call->functionParams;
    bool on_device = asked->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    int kind = on_device ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    fprintf(output, "handle\t%d\t%zu\n", kind, asked->size);
}

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t used)
{
    (void)bytes;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        write_down(record);
    size_t dropped = 0;
    cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped)
        fprintf(output, "dropped\t\t%zu\n", dropped);
    fflush(output);
    free(buffer);
}

static void flush(void)
{
    OK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

int InitializeInjection(void)
{
    if (output)
        return 1;
    if (!(output = fopen(getenv("REFERENCE_OUTPUT"), "ae")))
        return 0;
    CUpti_SubscriberHandle subscriber;
    OK(cuptiSubscribe(&subscriber, write_down_handle, NULL));
    OK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                           CUPTI_DRIVER_TRACE_CBID_cuMemCreate));
    OK(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    OK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY2));
    return atexit(flush) == 0;
}
