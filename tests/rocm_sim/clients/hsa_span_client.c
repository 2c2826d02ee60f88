/* Packets written under several spans, and sent under another. A publisher must be preloaded. */
#include <dlfcn.h>

#include "hsa_support.h"
#include "scenario.h"

static void (*publish)(uint8_t number, uint8_t valid, uint8_t flags);

/* It has as many workgroups as its span's number. */
static void write_packet(hsa_queue_t *queue, uint64_t index, uint8_t number)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    packet.workgroup_size_x = packet.workgroup_size_y = packet.workgroup_size_z = 1;
    packet.grid_size_y = packet.grid_size_z = 1;
    packet.grid_size_x = number;
    ((hsa_kernel_dispatch_packet_t *)queue->base_address)[index % queue->size] = packet;
}

static void shared_queue(char **args)
{
    hsa_queue_t *queue = new_queue(&gpus[0], 64);
    publish = dlsym(RTLD_DEFAULT, "publish");
    publish(2, 1, 1);
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 2);
    write_packet(queue, index++, 2);
    write_packet(queue, index++, 2);
    publish(1, 1, 0);
    write_packet(queue, index = hsa_queue_add_write_index_screlease(queue, 1), 1);
    publish(3, 1, 1);
    REQUIRE(hsa_queue_cas_write_index_relaxed(queue, index + 1, index + 2) == index + 1);
    write_packet(queue, ++index, 3);
    publish(4, 1, 1);
    write_packet(queue, ++index, 4);
    hsa_queue_store_write_index_screlease(queue, index + 1);
    publish(9, 1, 1);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    drain(queue);

    publish(5, 1, 1);
    void *host = allocate(cpu.fine_pool, 5), *device = allocate(gpus[0].coarse_pool, 5);
    hsa_signal_t done = new_signal(1);
    CHECK(hsa_amd_memory_async_copy(device, gpus[0].agent, host, cpu.agent, 5, 0, NULL, done));
    wait_for_zero(done);
    CHECK(hsa_memory_copy(host, device, 5));
    CHECK(hsa_queue_destroy(queue));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"shared-queue", shared_queue, 0, "kernels and copies, each under the span of its size"},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
