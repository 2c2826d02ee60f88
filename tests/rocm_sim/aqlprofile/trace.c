/* The double's thread trace. */
#include <stdlib.h>

#include "double.h"

/* ROCm 6.0's headers lack some of these. */
enum parameter_name {
    COMPUTE_UNIT_TARGET = 0,
    SE_MASK = 5,
    SIMD_SELECTION = 8,
    BUFFER_SIZE = 10,
};

struct profile {
    hsa_agent_t agent;
    const struct {
        uint32_t name, value;
    } *parameters;
    uint32_t parameter_count;
};

struct code_object {
    uint64_t id, address, size;
    hsa_agent_t agent;
    uint32_t is_unload : 1, from_start : 1;
};

/* A handle points to one. A marker has only commands. */
struct trace {
    struct callbacks callbacks;
    struct pm4_trace_status *status;
    char *data;
    struct pm4_command *commands;
    uint64_t bytes, engine_mask;
};

static uint64_t new_handle(struct trace trace)
{
    struct trace *kept = malloc(sizeof *kept);
    *kept = trace;
    return (uintptr_t)kept;
}

EXPORT hsa_status_t aqlprofile_att_create_packets(
    uint64_t *handle, hsa_ext_amd_aql_pm4_packet_t packets[2], struct profile profile,
    typeof((struct callbacks){}.allocate) allocate, typeof((struct callbacks){}.free) release,
    typeof((struct callbacks){}.copy) copy, void *data)
{
    ENTER;
    check_agent(profile.agent);
    uint64_t values[BUFFER_SIZE + 1] = {[SE_MASK] = 0x11, [SIMD_SELECTION] = 0xf};
    for (uint32_t i = 0; i < profile.parameter_count; i++) {
        uint32_t name = profile.parameters[i].name;
        if (name != COMPUTE_UNIT_TARGET && name != SE_MASK && name != SIMD_SELECTION &&
            name != BUFFER_SIZE)
            return HSA_STATUS_ERROR_INVALID_ARGUMENT;
        values[name] = profile.parameters[i].value;
    }
    if (values[COMPUTE_UNIT_TARGET] > 15 || values[BUFFER_SIZE] < PM4_TRACE_ENGINES << 17)
        return HSA_STATUS_ERROR;

    struct trace trace = {
        {allocate, release, copy, data},
        .bytes = values[BUFFER_SIZE],
        .engine_mask = values[SE_MASK],
    };
    const struct callbacks *memory = &trace.callbacks;
    const uint32_t both = DEVICE_ACCESS | HOST_ACCESS;
    if (!(trace.status = get_buffer(memory, profile.agent, PM4_TRACE_ENGINES * sizeof *trace.status,
                                    both | HINT_HOST)) ||
        !(trace.data =
              get_buffer(memory, profile.agent, trace.bytes, DEVICE_ACCESS | HINT_NONCOHERENT)) ||
        !(trace.commands = get_buffer(memory, profile.agent, 2 * sizeof *trace.commands,
                                      both | HINT_NONCOHERENT)))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    if ((uintptr_t)trace.data % 4096)
        misuse("a trace's buffer is not aligned to a page");

    const struct pm4_command commands[] = {
        {PM4_MAGIC,
         PM4_TRACE_START,
         {(uintptr_t)trace.data, trace.bytes, values[COMPUTE_UNIT_TARGET], values[SIMD_SELECTION]}},
        {PM4_MAGIC, PM4_TRACE_STOP, {(uintptr_t)trace.status}},
    };
    copy(trace.commands, commands, sizeof commands, data);
    point_packet(&packets[0], &trace.commands[0], 1);
    point_packet(&packets[1], &trace.commands[1], 1);
    *handle = new_handle(trace);
    return HSA_STATUS_SUCCESS;
}

EXPORT hsa_status_t aqlprofile_att_codeobj_marker(hsa_ext_amd_aql_pm4_packet_t *packet,
                                                  uint64_t *handle, struct code_object code,
                                                  typeof((struct callbacks){}.allocate) allocate,
                                                  typeof((struct callbacks){}.free) release,
                                                  void *data)
{
    ENTER;
    check_agent(code.agent);
    if (code.is_unload || !code.from_start)
        misuse("the double has markers only for code that was loaded before the trace");
    struct trace marker = {.callbacks = {allocate, release, NULL, data}};
    marker.commands = get_buffer(&marker.callbacks, code.agent, sizeof *marker.commands,
                                 DEVICE_ACCESS | HOST_ACCESS);
    if (!marker.commands)
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    *marker.commands =
        (struct pm4_command){PM4_MAGIC, PM4_TRACE_MARKER, {code.id, code.address, code.size}};
    point_packet(packet, marker.commands, 1);
    *handle = new_handle(marker);
    return HSA_STATUS_SUCCESS;
}

/* As the real one does, it hands over a copy that is gone afterwards. */
EXPORT hsa_status_t aqlprofile_att_iterate_data(
    uint64_t handle, hsa_status_t (*visit)(uint32_t, void *, uint64_t, void *), void *data)
{
    ENTER;
    const struct trace *trace = (const void *)handle;
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (uint32_t engine = 0; engine < PM4_TRACE_ENGINES; engine++) {
        if (!(trace->engine_mask >> engine & 1))
            continue;
        uint64_t bytes = trace->status[engine].bytes;
        void *copy = calloc(1, bytes + 1);
        trace->callbacks.copy(copy, trace->data + engine * (trace->bytes / PM4_TRACE_ENGINES),
                              bytes, trace->callbacks.data);
        visit(engine, copy, bytes, data);
        free(copy);
        if (trace->status[engine].full)
            status = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    }
    return status;
}

EXPORT void aqlprofile_att_delete_packets(uint64_t handle)
{
    ENTER;
    struct trace *trace = (void *)handle;
    void *buffers[] = {trace->status, trace->data, trace->commands};
    for (unsigned i = 0; i < sizeof buffers / sizeof buffers[0]; i++) {
        if (buffers[i])
            trace->callbacks.free(buffers[i], trace->callbacks.data);
    }
    free(trace);
}
