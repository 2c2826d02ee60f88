/* Hardware counters. As on a real GPU, they count every kernel that runs between start and read,
 * whatever its queue. With W the waves of those kernels, SQ's event 4 reads W, and any other event
 * reads W * (event + 1 + instance) in each instance of its block.
 */
#include <inttypes.h>

#include "profiler.h"

enum {
    WAVE_SIZE = 64,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct counters {
    uint64_t running_kernels, running_waves;
    const struct queue *starter; /* NULL while they are stopped. */
    bool is_read;
    uint64_t kernels, waves;
} gpus[MAX_GPUS];
static _Thread_local uint64_t own_waves;

static uint64_t divide_up(uint64_t number, uint64_t divisor)
{
    return divisor ? (number + divisor - 1) / divisor : 0;
}

static bool waits_its_turn(uint16_t header)
{
    return header >> HSA_PACKET_HEADER_BARRIER & 1;
}

void counters_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet)
{
    own_waves = divide_up(packet->grid_size_x, packet->workgroup_size_x) *
                divide_up(packet->grid_size_y, packet->workgroup_size_y) *
                divide_up(packet->grid_size_z, packet->workgroup_size_z) *
                divide_up((uint64_t)packet->workgroup_size_x * packet->workgroup_size_y *
                              packet->workgroup_size_z,
                          WAVE_SIZE);
    struct counters *gpu = &gpus[queue->gpu];
    pthread_mutex_lock(&lock);
    if (gpu->starter == queue && !waits_its_turn(packet->header))
        die("a kernel could begin before its counters have started");
    gpu->running_kernels++;
    gpu->running_waves += own_waves;
    if (!gpu->is_read) {
        gpu->kernels++;
        gpu->waves += own_waves;
    }
    pthread_mutex_unlock(&lock);
}

void counters_kernel_ends(const struct queue *queue)
{
    struct counters *gpu = &gpus[queue->gpu];
    pthread_mutex_lock(&lock);
    gpu->running_kernels--;
    gpu->running_waves -= own_waves;
    if (gpu->starter == queue && LOAD_ACQUIRE(&queue->stopping))
        gpu->starter = NULL;
    pthread_mutex_unlock(&lock);
}

/* A total is spread over the instance's samples, as it is over shader engines. */
static void read_event(const struct counters *gpu, const struct pm4_counter_read *read)
{
    uint64_t *samples = memory_at(read->address, read->samples * sizeof *samples);
    uint64_t total = gpu->waves * (read->counts_waves ? 1 : read->event + 1 + read->instance);
    for (uint64_t i = 0; i < read->samples; i++)
        samples[i] = (total + i) / read->samples;
}

void counters_run(const struct queue *queue, const struct pm4_packet *packet,
                  const struct pm4_command *command)
{
    if (!waits_its_turn(packet->header))
        die("a packet for counters could overlap the kernel before it");
    struct counters *gpu = &gpus[queue->gpu];
    pthread_mutex_lock(&lock);
    if (command->opcode == PM4_COUNTERS_START) {
        log_event("counters_start", "\"gpu\":%u,\"queue\":%u", queue->gpu, queue->id);
        gpu->starter = queue;
        gpu->is_read = false;
        gpu->kernels = gpu->running_kernels;
        gpu->waves = gpu->running_waves;
    } else if (gpu->starter != queue) {
        die("counters are read or stopped that this queue did not start, or has stopped");
    } else if (command->opcode == PM4_COUNTERS_READ) {
        gpu->is_read = true;
        read_event(gpu, (const void *)command->arguments);
    } else {
        log_event("counters_stop",
                  "\"gpu\":%u,\"queue\":%u,\"kernels\":%" PRIu64 ",\"waves\":%" PRIu64, queue->gpu,
                  queue->id, gpu->kernels, gpu->waves);
        gpu->starter = NULL;
    }
    pthread_mutex_unlock(&lock);
}
