/* Runs the command buffers of the aqlprofile double. Real PM4 commands are not interpreted. */
#include "profiler.h"

static void run_command(const struct queue *queue, const struct pm4_packet *packet,
                        const struct pm4_command *command)
{
    switch (command->opcode) {
    case PM4_COUNTERS_START:
    case PM4_COUNTERS_READ:
    case PM4_COUNTERS_STOP:
        counters_run(queue, packet, command);
        break;
    case PM4_ENABLE:
        log_event("profiler_enable", "\"gpu\":%u,\"queue\":%u", queue->gpu, queue->id);
        break;

    case PM4_TRACE_START:
        trace_start(queue, command->arguments);
        break;
    case PM4_TRACE_MARKER:
        trace_marker(queue, command->arguments);
        break;
    case PM4_TRACE_STOP:
        trace_stop(queue, command->arguments);
        break;

    default:
        die("a command buffer has the unknown opcode %u", command->opcode);
    }
}

void pm4_run(const struct queue *queue, const struct pm4_packet *packet)
{
    uint64_t address = (uint64_t)packet->address_high << 32 | packet->address_low;
    uint64_t bytes = packet->words * sizeof(uint32_t);
    if (!bytes)
        return;
    const struct pm4_command *commands = memory_at(address, bytes);
    if (!commands->magic)
        die("the command buffer at %#lx was never written, or has been freed", address);
    for (uint64_t i = 0; i < bytes / sizeof *commands && commands[i].magic == PM4_MAGIC; i++)
        run_command(queue, packet, &commands[i]);
}

void pm4_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet,
                       const char *name)
{
    counters_kernel_begins(queue, packet);
    trace_kernel_begins(queue, packet, name);
}

void pm4_kernel_ends(const struct queue *queue)
{
    counters_kernel_ends(queue);
    trace_kernel_ends(queue);
}
