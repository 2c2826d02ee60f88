/* A thread trace's packets and buffers, as aqlprofile makes and reads them. */
#include <stdlib.h>
#include <string.h>

#include "hsa/escorts/escort.h"
#include "trace.h"

#define PARAMETER(name, value) {GT_HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_##name, value}

/* What one call to the library made. */
struct product {
    struct gt_aql_buffers buffers;
    uint64_t handle;
    bool made;
};

static struct {
#define FIELD(result, name, ...) result (*name)(__VA_ARGS__);
    GT_AQL_ATT_CALLS(FIELD)
} aql;

static const char no_memory[] = "the process has no memory for a thread trace; try again later";

struct gt_trace_packets gt_trace_packets;
static struct gt_trace_packets *const packets = &gt_trace_packets;
static struct product control, *markers;
static const struct gt_hsa_packet *enabler;
static struct gt_hsa_packet start;
static uint64_t progress; /* A signal: a gt_trace_hardware. */
static bool copy_failed;

static const char *find_calls(void)
{
    /* So that an exit waits for us to leave the library, before and after it has been loaded. */
    gt_hsa_escort_poll_before_exit();
    const char *failure = gt_aql_open();
    if (failure)
        return failure;
    gt_hsa_escort_poll_before_exit();
#define FIND(result, name, ...)                                                                    \
    if (!(aql.name = gt_aql_symbol("aqlprofile_" #name)))                                          \
        return gt_aql_too_old;
    GT_AQL_ATT_CALLS(FIND)
    return NULL;
}

static gt_hsa_status find_agent(uint64_t agent, void *device)
{
    if (gt_hsa_device(agent) == *(uint32_t *)device)
        control.buffers.agent = agent;
    return GT_HSA_STATUS_SUCCESS;
}

/* The library takes no notice of a failure. */
static gt_hsa_status copy(void *to, const void *from, size_t bytes, void *buffers)
{
    gt_hsa_status status = gt_aql_copy(to, from, bytes, buffers);
    copy_failed |= status != GT_HSA_STATUS_SUCCESS;
    return status;
}

static const char *make_control(const struct gt_trace_request *request)
{
    const struct gt_aql_att_parameter parameters[] = {
        PARAMETER(COMPUTE_UNIT_TARGET, request->cu),
        PARAMETER(SE_MASK, UINT32_MAX),
        PARAMETER(SIMD_SELECTION, request->simd_mask),
        PARAMETER(ATT_BUFFER_SIZE, request->buffer_mib << 20),
    };
    struct gt_aql_att_profile profile = {control.buffers.agent, parameters, GT_COUNT(parameters)};
    struct gt_aql_att_packets made = {0};
    if (!gt_aql_may_name_agents())
        return "aqlprofile cannot be used once the runtime has been shut down and started again; "
               "restart the process";
    copy_failed = false;
    gt_hsa_status status = aql.att_create_packets(&control.handle, &made, profile, gt_aql_allocate,
                                                  gt_aql_free, copy, &control.buffers);
    control.made = status == GT_HSA_STATUS_SUCCESS;
    if (status == GT_HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        return "the GPU has no room for the trace's buffer; give a smaller --buffer-mib";
    if (!control.made || copy_failed)
        return "aqlprofile could not prepare a thread trace for this GPU; give another "
               "--buffer-mib, or upgrade ROCm";
    start = gt_aql_packet(&made.start_packet, progress);
    packets->stop = gt_aql_packet(&made.stop_packet, progress);
    return NULL;
}

const char *gt_hsa_trace_make(const struct gt_trace_request *request, uint32_t device)
{
    static bool used[GT_MAX_DEVICES];
    const char *failure = aql.att_delete_packets ? NULL : find_calls();
    if (failure)
        return failure;
    gt_hsa.iterate_agents(find_agent, &device);
    if (!control.buffers.agent)
        return "the process no longer has that kernel's GPU; name another kernel";
    if (!gt_hsa_make_signal(GT_TRACE_NOT_STARTED, &progress))
        return no_memory;
    gt_aql_lock();
    failure = make_control(request);
    gt_aql_unlock();
    enabler = gt_aql_enabler(control.buffers.agent);
    if (!gt_exchange(&used[device], true))
        gt_hsa_escort_poll_before_exit();
    return failure;
}

static void free_product(struct product *product)
{
    gt_aql_lock();
    if (product->made)
        aql.att_delete_packets(product->handle);
    gt_aql_unlock();
    gt_aql_release(&product->buffers);
}

static void free_markers(bool in_use)
{
    for (uint32_t i = 0; i < packets->marker_count && !in_use; i++)
        free_product(&markers[i]);
    free(markers);
    markers = NULL;
    packets->marker_count = 0;
}

static bool add_marker(uint64_t agent)
{
    uint32_t index = packets->marker_count++;
    const struct gt_trace_code_object *place = &gt_hsa_code_at(index)->place;
    struct gt_aql_att_codeobj code = {index + 1, place->address, place->size, agent, false, true};
    struct product *marker = &markers[index];
    struct gt_hsa_packet made = {0};
    marker->buffers.agent = agent;
    gt_aql_lock();
    marker->made = aql.att_codeobj_marker(&made, &marker->handle, code, gt_aql_allocate,
                                          gt_aql_free, &marker->buffers) == GT_HSA_STATUS_SUCCESS;
    gt_aql_unlock();
    packets->before[GT_TRACE_FIRST_MARKER + index] = gt_aql_packet(&made, 0);
    return marker->made;
}

const char *gt_hsa_trace_mark(uint64_t only_address)
{
    free_markers(false);
    if (!gt_hsa_code_list(control.buffers.agent, only_address))
        return "the runtime could not list the GPU's code objects; try again later";
    uint32_t count = 0;
    while (gt_hsa_code_at(count))
        count++;
    free(packets->before);
    packets->before = calloc(GT_TRACE_FIRST_MARKER + count, sizeof *packets->before);
    markers = calloc(count + 1, sizeof *markers);
    if (!packets->before || !markers)
        return no_memory;
    if ((packets->has_enabler = enabler))
        packets->before[GT_TRACE_ENABLER] = *enabler;
    packets->before[GT_TRACE_START] = start;
    while (packets->marker_count < count) {
        if (!add_marker(control.buffers.agent))
            return "aqlprofile could not make a code object's marker; try again later";
    }
    return NULL;
}

enum gt_trace_hardware gt_hsa_trace_hardware(void)
{
    return gt_load_acquire(&gt_hsa_signal_at(progress)->value);
}

/* Copied, so that the runtime can be let go of before a slow command is waited for. */
static gt_hsa_status keep(uint32_t number, void *bytes, uint64_t size, void *data)
{
    struct gt_trace_engine *engines = ((struct gt_trace_result *)data)->engines;
    char *kept = number < GT_TRACE_MAX_ENGINES
                     ? realloc(engines[number].bytes, engines[number].size + size + 1)
                     : NULL;
    if (kept) {
        memcpy(kept + engines[number].size, bytes, size);
        engines[number] = (struct gt_trace_engine){kept, engines[number].size + size};
    }
    copy_failed |= !kept;
    return GT_HSA_STATUS_SUCCESS;
}

const char *gt_hsa_trace_read(struct gt_trace_result *result)
{
    gt_aql_lock();
    gt_hsa_status status = aql.att_iterate_data(control.handle, keep, result);
    gt_aql_unlock();
    if (status == GT_HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        result->flags |= GT_TRACE_BUFFER_FILLED;
    else if (status != GT_HSA_STATUS_SUCCESS)
        return "aqlprofile found a fault in the trace; try again";
    return copy_failed ? "the trace could not be copied from the GPU; give a smaller --buffer-mib"
                       : NULL;
}

void gt_hsa_trace_free(bool in_use)
{
    /* The GPU would go on tracing other queues' kernels into the buffer. */
    if (!in_use && progress && gt_hsa_trace_hardware() == GT_TRACE_STARTED) {
        gt_hsa_run_on_own_queue(control.buffers.agent, &packets->stop);
        in_use = gt_hsa_trace_hardware() != GT_TRACE_STOPPED;
    }
    free_markers(in_use);
    if (!in_use) {
        free_product(&control);
        if (progress)
            gt_hsa.signal_destroy(progress);
    }
    free(packets->before);
    *packets = (struct gt_trace_packets){0};
    control = (struct product){0};
    progress = 0;
}
