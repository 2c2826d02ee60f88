/* The second version's calls for counters, on a small gfx90a. */
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum {
    MAX_EVENTS = 256,
    MAX_HANDLES = 1024,
    SHADER_ENGINES = 2,
};

struct agent_info {
    const char *gfxip;
    uint32_t xccs, shader_engines, compute_units, arrays_per_engine;
};

struct event {
    uint32_t instance, id, flags, block;
};

struct profile {
    uint64_t agent;
    const struct event *events;
    uint32_t event_count;
};

struct packets {
    hsa_ext_amd_aql_pm4_packet_t start, stop, read;
};

static const struct block {
    const char *name;
    uint32_t instances, registers, samples;
} blocks[HSA_VEN_AMD_AQLPROFILE_BLOCKS_NUMBER] = {
    [HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM] = {"GRBM", 1, 2, 1},
    [HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ] = {"SQ", 1, 8, SHADER_ENGINES},
    [HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TA] = {"TA", 4, 2, SHADER_ENGINES},
    [HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCC] = {"TCC", 32, 4, 1},
    [HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCP] = {"TCP", 4, 4, SHADER_ENGINES},
};

static uint64_t agent_count, handle_count;
static struct made {
    struct callbacks callbacks;
    struct event events[MAX_EVENTS];
    uint32_t event_count;
    uint64_t *output;
    struct pm4_command *commands;
} *handles[MAX_HANDLES];

static _Thread_local bool has_thread_objects, lost_thread_objects;

static void lose_thread_objects(void *unused)
{
    lost_thread_objects = true;
}

/* As C++ does for a thread_local. They are destroyed before the exit handlers run. */
static void use_thread_objects(void)
{
    extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
    extern void *__dso_handle;
    if (lost_thread_objects)
        misuse("a call on a thread whose objects have been destroyed");
    if (!has_thread_objects)
        __cxa_thread_atexit_impl(lose_thread_objects, NULL, &__dso_handle);
    has_thread_objects = true;
}

static bool is_valid(const struct event *event)
{
    return event->block < HSA_VEN_AMD_AQLPROFILE_BLOCKS_NUMBER && !event->flags &&
           event->instance < blocks[event->block].instances;
}

static bool fits(struct profile profile)
{
    for (const struct event *event = profile.events; event < profile.events + profile.event_count;
         event++) {
        if (!is_valid(event))
            misuse("an event of no block");
        uint32_t taken = 0;
        for (const struct event *other = profile.events; other <= event; other++)
            taken += other->block == event->block && other->instance == event->instance;
        if (taken > blocks[event->block].registers)
            return false;
    }
    return profile.event_count > 0 && profile.event_count <= MAX_EVENTS;
}

static struct made *find(uint64_t handle)
{
    if (!handle || handle > handle_count || !handles[handle])
        misuse("a handle that was never given out, or was deleted");
    return handles[handle];
}

EXPORT hsa_status_t aqlprofile_register_agent(uint64_t *agent, const struct agent_info *info)
{
    ENTER;
    if (strcmp(info->gfxip, "gfx90a") != 0 || info->xccs != 1 ||
        info->shader_engines != SHADER_ENGINES || info->compute_units != 8 ||
        info->arrays_per_engine != 1)
        misuse("an agent that is not the simulator's GPU");
    *agent = agent_count++;
    return HSA_STATUS_SUCCESS;
}

EXPORT hsa_status_t aqlprofile_get_pmc_info(const struct profile *profile, uint32_t attribute,
                                            void *value)
{
    ENTER;
    if (profile->agent >= agent_count)
        return HSA_STATUS_ERROR;
    if (attribute == HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS && is_valid(profile->events)) {
        *(uint32_t *)value = blocks[profile->events->block].registers;
        return HSA_STATUS_SUCCESS;
    }
    if (attribute != HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    use_thread_objects();
    hsa_ven_amd_aqlprofile_id_query_t *query = value;
    for (uint32_t id = 0; id < HSA_VEN_AMD_AQLPROFILE_BLOCKS_NUMBER; id++) {
        if (blocks[id].name && strcmp(blocks[id].name, query->name) == 0) {
            query->id = id;
            query->instance_count = blocks[id].instances;
            return HSA_STATUS_SUCCESS;
        }
    }
    return HSA_STATUS_ERROR;
}

static void write_commands(struct made *made, struct packets *packets)
{
    uint32_t count = made->event_count;
    struct pm4_command commands[MAX_EVENTS + 2] = {{PM4_MAGIC, PM4_COUNTERS_START, {0}},
                                                   {PM4_MAGIC, PM4_COUNTERS_STOP, {0}}};
    for (uint32_t i = 0; i < count; i++) {
        const struct event *event = &made->events[i];
        commands[2 + i] = (struct pm4_command){PM4_MAGIC, PM4_COUNTERS_READ, {0}};
        *(struct pm4_counter_read *)commands[2 + i].arguments = (struct pm4_counter_read){
            .address = (uintptr_t)(made->output + i * SHADER_ENGINES),
            .samples = blocks[event->block].samples,
            .event = event->id,
            .instance = event->instance,
            .counts_waves = event->block == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ && event->id == 4,
        };
    }
    made->callbacks.copy(made->commands, commands, (count + 2) * sizeof *commands,
                         made->callbacks.data);
    point_packet(&packets->start, made->commands, 1);
    point_packet(&packets->stop, made->commands + 1, 1);
    point_packet(&packets->read, made->commands + 2, count);
}

/* Like the real one, it keeps its buffers when it fails, and gives no handle to delete them by. */
EXPORT hsa_status_t aqlprofile_pmc_create_packets(uint64_t *handle, struct packets *packets,
                                                  struct profile profile, void *allocate,
                                                  void *release, void *copy, void *data)
{
    ENTER;
    if (profile.agent >= agent_count || !fits(profile) || handle_count + 1 == MAX_HANDLES)
        return HSA_STATUS_ERROR;
    struct made *made = handles[++handle_count] = calloc(1, sizeof *made);
    made->callbacks = (struct callbacks){allocate, release, copy, data};
    uint32_t count = made->event_count = profile.event_count;
    memcpy(made->events, profile.events, count * sizeof *profile.events);
    const uint32_t shared = DEVICE_ACCESS | HOST_ACCESS;
    const hsa_agent_t any = {0};
    if (!(made->output =
              get_buffer(&made->callbacks, any, count * SHADER_ENGINES * sizeof(uint64_t),
                         shared | HINT_UNCACHED)) ||
        !(made->commands = get_buffer(&made->callbacks, any, (count + 2) * sizeof *made->commands,
                                      shared | HINT_NONCOHERENT)))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    write_commands(made, packets);
    *handle = handle_count;
    return HSA_STATUS_SUCCESS;
}

EXPORT hsa_status_t aqlprofile_pmc_iterate_data(
    uint64_t handle, hsa_status_t (*visit)(struct event, uint64_t, uint64_t, void *), void *data)
{
    ENTER;
    use_thread_objects();
    const struct made *made = find(handle);
    for (uint32_t i = 0; i < made->event_count; i++) {
        struct event event = made->events[i];
        uint32_t samples = blocks[event.block].samples;
        for (uint32_t n = 0; n < samples; n++) {
            hsa_status_t status = visit(event, event.instance * samples + n,
                                        made->output[i * SHADER_ENGINES + n], data);
            if (status != HSA_STATUS_SUCCESS)
                return status;
        }
    }
    return HSA_STATUS_SUCCESS;
}

EXPORT void aqlprofile_pmc_delete_packets(uint64_t handle)
{
    ENTER;
    struct made *made = find(handle);
    /* So that the simulator objects if the GPU has yet to run them. */
    memset(made->commands, 0, (made->event_count + 2) * sizeof *made->commands);
    made->callbacks.free(made->commands, made->callbacks.data);
    made->callbacks.free(made->output, made->callbacks.data);
    free(made);
    handles[handle] = NULL;
}
