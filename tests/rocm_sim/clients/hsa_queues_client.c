/* Unusual ways to use a queue and to wait for it. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include "hsa_support.h"
#include "scenario.h"

static hsa_queue_t *queue;

static void put(uint64_t index, hsa_kernel_dispatch_packet_t packet)
{
    hsa_kernel_dispatch_packet_t *slot = queue->base_address;
    slot += index % queue->size;
    uint16_t header = packet.header;
    packet.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
}

static void ring(uint64_t index)
{
    hsa_signal_store_relaxed(queue->doorbell_signal, index);
}

static void ring_early(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    packet.completion_signal = new_signal(1);
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    ring(index);
    usleep(5000);
    put(index, packet);
    wait_for_zero(packet.completion_signal);
}

static void bypass(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    for (int i = 0; i < 10; i++) {
        submit(queue, &packet, 1);
        uint64_t index =
            __atomic_fetch_add(&((amd_queue_t *)queue)->write_dispatch_id, 1, __ATOMIC_RELAXED);
        put(index, packet);
        ring(index);
    }
    drain(queue);
}

static void ring_directly(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    for (int i = 0; i < 20; i++) {
        packet.completion_signal = new_signal(1);
        uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
        put(index, packet);
        amd_signal_t *doorbell = (amd_signal_t *)queue->doorbell_signal.handle;
        __atomic_store_n(doorbell->hardware_doorbell_ptr, index, __ATOMIC_RELEASE);
        REQUIRE(hsa_signal_wait_scacquire(packet.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0,
                                          15000 * MS, HSA_WAIT_STATE_BLOCKED) == 0);
    }
}

static void leave(int number)
{
    exit(5);
}

/* The fault stands for any signal that comes while the hook has the packet in hand. */
static void interrupted(char **args)
{
    put(hsa_queue_add_write_index_relaxed(queue, 1), kernel_packet(&gpus[0], "noop", 0));
    signal(SIGSEGV, leave);
    alarm(15);
    CHECK(mprotect(queue->base_address, 4 * KIB, PROT_NONE));
    ring(0);
}

static void own_count(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    packet.completion_signal = new_signal(20);
    for (uint64_t index = 0; index < 20; index++) {
        put(index, packet);
        hsa_queue_store_write_index_screlease(queue, index + 1);
        ring(index);
    }
    wait_for_zero(packet.completion_signal);
}

static void below_zero(char **args)
{
    hsa_kernel_dispatch_packet_t packets[] = {kernel_packet(&gpus[0], "sim_busy_gemm", 5 * MS),
                                              kernel_packet(&gpus[0], "sim_busy", MS),
                                              kernel_packet(&gpus[0], "sim_busy_softmax", 3 * MS)};
    hsa_signal_t signal = new_signal(1);
    for (int i = 0; i < 3; i++)
        packets[i].completion_signal = signal;
    submit(queue, packets, 3);
    drain(queue);
    REQUIRE(hsa_signal_load_relaxed(signal) == -2);
}

/* As HIP does for a callback. */
static void start_at_two(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND};
    hsa_signal_t signal = barrier.completion_signal = packet.completion_signal = new_signal(2);
    submit(queue, &barrier, 1);
    while (hsa_signal_load_scacquire(signal) != 1)
        usleep(100);
    submit(queue, &packet, 1);
    wait_for_zero(signal);
}

/* The extended packet of later GPUs: 3 x 2 clusters of 4 workgroups of 64 x 2. */
static void clusters(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    packet.header = (packet.header & 0xff00) | HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    packet.setup = 3 | packet.setup << 8;
    packet.grid_size_x = 3;
    packet.grid_size_y = 2 | 1 << 16;
    packet.grid_size_z = 4 | 1 << 8 | 1 << 16;
    submit(queue, &packet, 1);
    drain(queue);
}

static void forsake(char **args)
{
    hsa_kernel_dispatch_packet_t first = kernel_packet(&gpus[0], "sim_busy", 200 * MS);
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    hsa_queue_t *forsaken = new_queue(&gpus[0], 2048);
    submit(forsaken, &first, 1);
    for (int i = 0; i < 3000; i++) {
        if (i == 2999)
            packet.completion_signal = new_signal(1);
        submit(forsaken, &packet, 1);
    }
    CHECK(hsa_queue_destroy(forsaken));
    wait_for_zero(packet.completion_signal);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void *listen_for(void *signal)
{
    wait_for_zero(*(hsa_signal_t *)signal);
    return NULL;
}

static void waits(char **args)
{
    hsa_signal_t hosts = new_signal(1);
    pthread_t listener;
    CHECK(pthread_create(&listener, NULL, listen_for, &hosts));

    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "sim_busy", 100 * MS);
    hsa_signal_condition_t equal = HSA_SIGNAL_CONDITION_EQ;
    hsa_signal_value_t zero = 0;
    uint64_t waited_ns = 0;
    for (int way = 0; way < 3; way++) {
        hsa_signal_t done = packet.completion_signal = new_signal(1);
        submit(queue, &packet, 1);
        uint64_t before_ns = now_ns();
        while (hsa_signal_load_scacquire(done) != 0) {
            if (way == 0)
                wait_for_zero(done);
            else if (way == 1)
                hsa_signal_wait_relaxed(done, equal, 0, 10 * MS, HSA_WAIT_STATE_BLOCKED);
            else
                hsa_amd_signal_wait_any(1, &done, &equal, &zero, UINT64_MAX, HSA_WAIT_STATE_BLOCKED,
                                        NULL);
        }
        waited_ns += now_ns() - before_ns;
    }
    hsa_signal_store_screlease(hosts, 0);
    CHECK(pthread_join(listener, NULL));
    printf("{\"waited_ns\":%lu}\n", waited_ns);
}

static const struct scenario scenarios[] = {
    {"ring-early", ring_early, 0, "ring the doorbell before the packet is written"},
    {"bypass", bypass, 0, "20 kernels, for half of which the write index is moved in memory"},
    {"ring-directly", ring_directly, 0, "20 kernels, rung for in the doorbell's own memory"},
    {"interrupted", interrupted, 0, "exit from a signal handler, in the middle of a ring"},
    {"own-count", own_count, 0, "20 kernels that share a signal, in slots counted by the program"},
    {"below-zero", below_zero, 0, "3 kernels share a signal that starts at 1"},
    {"start-at-two", start_at_two, 0, "a barrier takes a signal from 2 to 1, and a kernel to 0"},
    {"clusters", clusters, 0, "an extended dispatch of 24 workgroups"},
    {"forsake", forsake, 0,
     "destroy a full queue, and wait for work that another tool keeps alive"},
    {"waits", waits, 0, "wait for kernels in three ways, while a thread waits for the host"},
    {0},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = choose_scenario(scenarios, argc, argv);
    start_runtime();
    queue = new_queue(&gpus[0], 1024);
    scenario->run(argv + 2);
    CHECK(hsa_queue_destroy(queue));
    stop_runtime();
    return 0;
}
