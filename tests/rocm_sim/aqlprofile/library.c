/* The double's rules, and the calls of the library's first version. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "double.h"

static bool busy, destroyed;
static hsa_agent_t agents[16];
static unsigned agent_count;

void misuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("aqlprofile: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

static void destroy(void)
{
    __atomic_store_n(&destroyed, true, __ATOMIC_RELEASE);
}

int enter(void)
{
    static bool used;
    if (__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE))
        misuse("two calls at once");
    if (__atomic_load_n(&destroyed, __ATOMIC_ACQUIRE))
        misuse("a call after the library's objects were destroyed at exit");
    if (!used)
        atexit(destroy);
    used = true;
    return 0;
}

void leave(const int *entered)
{
    __atomic_store_n(&busy, false, __ATOMIC_RELEASE);
}

static hsa_status_t note_agent(hsa_agent_t agent, void *unused)
{
    hsa_device_type_t type;
    hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (type == HSA_DEVICE_TYPE_GPU)
        agents[agent_count++] = agent;
    return HSA_STATUS_SUCCESS;
}

void check_agent(hsa_agent_t agent)
{
    if (!agent_count)
        hsa_iterate_agents(note_agent, NULL);
    for (unsigned i = 0; i < agent_count; i++) {
        if (agents[i].handle == agent.handle)
            return;
    }
    misuse("an agent that is not a GPU of the first runtime");
}

static void check_buffer(void *address, hsa_agent_t agent, uint64_t bytes, uint32_t flags)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    uint32_t count = 0;
    hsa_agent_t *allowed = NULL;
    hsa_amd_pointer_info(address, &info, malloc, &count, &allowed);
    if (info.type != HSA_EXT_POINTER_TYPE_HSA ||
        (char *)address + bytes > (char *)info.agentBaseAddress + info.sizeInBytes)
        misuse("a buffer is too small, or is not the runtime's");
    bool reachable = false;
    for (uint32_t i = 0; i < count; i++)
        reachable |= !agent.handle || allowed[i].handle == agent.handle;
    free(allowed);
    if (!reachable)
        misuse("the GPU has no access to a buffer");

    hsa_device_type_t owner;
    hsa_agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner);
    if (flags & HOST_ACCESS && owner != HSA_DEVICE_TYPE_CPU)
        misuse("a buffer that the host must reach is in a GPU's memory");
}

void *get_buffer(const struct callbacks *callbacks, hsa_agent_t agent, uint64_t bytes,
                 uint32_t flags)
{
    static int buffers;
    void *address;
    if (callbacks->allocate(&address, bytes, flags, callbacks->data) != HSA_STATUS_SUCCESS)
        return NULL;
    check_buffer(address, agent, bytes, flags);
    return ++buffers == atoi(getenv("AQLPROFILE_FAIL") ?: "0") ? NULL : address;
}

void point_packet(hsa_ext_amd_aql_pm4_packet_t *packet, const struct pm4_command *commands,
                  unsigned count)
{
    *(struct pm4_packet *)packet = (struct pm4_packet){
        .header = packet->header,
        .format = PM4_PACKET_FORMAT,
        .address_low = (uintptr_t)commands,
        .address_high = (uintptr_t)commands >> 32,
        .words = count * sizeof *commands / sizeof(uint32_t),
        .completion_signal = packet->completion_signal.handle,
    };
}

EXPORT uint32_t hsa_ven_amd_aqlprofile_version_major(void)
{
    return HSA_AQLPROFILE_VERSION_MAJOR;
}

EXPORT uint32_t hsa_ven_amd_aqlprofile_version_minor(void)
{
    return HSA_AQLPROFILE_VERSION_MINOR;
}

EXPORT hsa_status_t hsa_ven_amd_aqlprofile_get_info(const hsa_ven_amd_aqlprofile_profile_t *profile,
                                                    hsa_ven_amd_aqlprofile_info_type_t attribute,
                                                    void *value)
{
    ENTER;
    check_agent(profile->agent);
    if (attribute != HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    struct pm4_command *command = profile->command_buffer.ptr;
    if (!command) {
        ((hsa_ven_amd_aqlprofile_profile_t *)profile)->command_buffer.size = sizeof *command;
        return HSA_STATUS_SUCCESS;
    }
    if (profile->command_buffer.size != sizeof *command || !value)
        return HSA_STATUS_ERROR;
    check_buffer(command, profile->agent, sizeof *command, DEVICE_ACCESS | HOST_ACCESS);
    *command = (struct pm4_command){PM4_MAGIC, PM4_ENABLE, {0}};
    point_packet(value, command, 1);
    return HSA_STATUS_SUCCESS;
}
