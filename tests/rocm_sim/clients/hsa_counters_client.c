/* Work that makes reading hardware counters hard. Each kernel has a number of waves of its own. */
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "hsa_support.h"
#include "scenario.h"

static hsa_kernel_dispatch_packet_t sized(const struct device *gpu, const char *name,
                                          uint64_t duration_ns, uint32_t rows)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(gpu, name, duration_ns);
    packet.grid_size_y = rows;
    return packet;
}

static hsa_kernel_dispatch_packet_t gemm(uint64_t duration_ns)
{
    return sized(gpus, "sim_busy_gemm", duration_ns, 6);
}

static hsa_kernel_dispatch_packet_t softmax(uint64_t duration_ns)
{
    return sized(gpus, "sim_busy_softmax", duration_ns, 10);
}

static void run(hsa_queue_t *queue, hsa_kernel_dispatch_packet_t packet, int count)
{
    for (int i = 0; i < count; i++)
        submit(queue, &packet, 1);
}

static void await(hsa_queue_t *queue, hsa_signal_t signal)
{
    hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND,
                                        .dep_signal = {signal}};
    submit(queue, &barrier, 1);
}

static void plain(char **args)
{
    for (unsigned i = 0; i < gpu_count; i++) {
        hsa_queue_t *queue = new_queue(&gpus[i], 256);
        REQUIRE(hsa_queue_load_write_index_relaxed(queue) == 0);
        run(queue, sized(&gpus[i], "sim_busy_gemm", MS, 6), 3);
        run(queue, sized(&gpus[i], "sim_busy_softmax", MS, 10), 3);
        drain(queue);
        CHECK(hsa_queue_destroy(queue));
    }
}

static void twice(char **args)
{
    plain(args);
    stop_runtime();
    start_runtime();
    hsa_queue_t *queue = new_queue(gpus, 256);
    run(queue, kernel_packet(gpus, "noop", 0), 1);
    drain(queue);
}

static void rare(char **args)
{
    hsa_queue_t *queue = new_queue(gpus, 4096);
    run(queue, gemm(1000), 1000);
    run(queue, softmax(1000), 1);
    run(queue, gemm(1000), 1000);
    drain(queue);
}

static void unordered(char **args)
{
    hsa_queue_t *queue = new_queue(gpus, 256);
    hsa_kernel_dispatch_packet_t packet = gemm(MS);
    packet.header &= ~(1 << HSA_PACKET_HEADER_BARRIER);
    run(queue, packet, 3);
    drain(queue);
}

/* Neither queue is ever short of work. */
static void busy(char **args)
{
    hsa_queue_t *queues[] = {new_queue(gpus, 256), new_queue(gpus, 256)};
    hsa_kernel_dispatch_packet_t packets[] = {gemm(MS), softmax(MS)};
    hsa_signal_t rounds[2][2] = {{new_signal(0), new_signal(0)}, {new_signal(0), new_signal(0)}};
    struct pollfd input = {.fd = 0, .events = POLLIN};
    for (int round = 0; poll(&input, 1, 0) == 0; round++) {
        for (int i = 0; i < 2; i++) {
            hsa_kernel_dispatch_packet_t last = packets[i];
            last.completion_signal = rounds[i][round % 2];
            wait_for_zero(last.completion_signal);
            hsa_signal_store_relaxed(last.completion_signal, 1);
            run(queues[i], packets[i], 3);
            run(queues[i], last, 1);
        }
    }
    drain(queues[0]);
    drain(queues[1]);
}

static void beside(char **args)
{
    hsa_queue_t *first = new_queue(gpus, 256), *second = new_queue(gpus, 256);
    run(first, softmax(700 * MS), 1);
    puts("launched");
    fflush(stdout);
    for (struct pollfd input = {.fd = 0, .events = POLLIN}; poll(&input, 1, 10) == 0; drain(second))
        run(second, gemm(MS), 1);
    drain(first);
}

/* The first queue's kernel waits for one that the second is given afterwards. */
static void crossed(char **args)
{
    hsa_queue_t *first = new_queue(gpus, 256), *second = new_queue(gpus, 256);
    hsa_kernel_dispatch_packet_t later = softmax(MS);
    later.completion_signal = new_signal(1);
    await(first, later.completion_signal);
    run(first, gemm(MS), 1);
    run(second, later, 1);
    drain(first);
    drain(second);
}

/* As that, but the kernel that waits has been given a mark, and the later one is measured. */
static void crossed_behind(char **args)
{
    hsa_queue_t *first = new_queue(gpus, 256), *second = new_queue(gpus, 256);
    hsa_kernel_dispatch_packet_t earlier = gemm(MS), later = softmax(MS);
    later.completion_signal = new_signal(1);
    run(first, earlier, 1);
    drain(first);
    usleep(300000);
    await(first, later.completion_signal);
    run(first, earlier, 1);
    run(second, kernel_packet(gpus, "noop", 0), 1);
    run(first, earlier, 1);
    run(second, later, 1);
    drain(first);
    drain(second);
}

/* The second queue is too full for a gate when it is given a kernel. */
static void crowded(char **args)
{
    hsa_queue_t *first = new_queue(gpus, 256), *second = new_queue(gpus, 64);
    hsa_kernel_dispatch_packet_t packets[64];
    packets[0] = softmax(MS);
    for (int i = 1; i < 64; i++)
        packets[i] = packets[0];
    run(first, gemm(300 * MS), 1);
    submit(second, packets, 64);
    drain(second);
    drain(first);
}

static void cramped(char **args)
{
    hsa_queue_t *queue = new_queue(gpus, 64);
    hsa_kernel_dispatch_packet_t packets[64];
    packets[0] = gemm(1000);
    for (int i = 1; i < 64; i++)
        packets[i] = packets[0];
    submit(queue, packets, 64);
    drain(queue);
    CHECK(hsa_queue_destroy(queue));
}

static void destroyed(char **args)
{
    hsa_queue_t *queue = new_queue(gpus, 256);
    run(queue, kernel_packet(gpus, "sim_hang", 0), 1);
    usleep(50000);
    CHECK(hsa_queue_destroy(queue));
    plain(args);
}

static void cooperative(char **args)
{
    hsa_queue_t *queue;
    CHECK(hsa_queue_create(gpus[0].agent, 64, HSA_QUEUE_TYPE_COOPERATIVE, NULL, NULL, UINT32_MAX,
                           UINT32_MAX, &queue));
    run(queue, kernel_packet(gpus, "noop", 0), 1);
    drain(queue);
    CHECK(hsa_queue_destroy(queue));
    plain(args);
}

static void abandoned(char **args)
{
    run(new_queue(gpus, 256), kernel_packet(gpus, "sim_hang", 0), 1);
    usleep(50000);
    CHECK(hsa_shut_down());
    exit(0);
}

static void exiting(char **args)
{
    hsa_queue_t *queue = new_queue(gpus, 256);
    run(queue, gemm(1000), 1);
    drain(queue);
    exit(0);
}

static void launch_noop(int signal)
{
    hsa_queue_t *queue = new_queue(gpus, 256);
    run(queue, kernel_packet(gpus, "noop", 0), 1);
    drain(queue);
    CHECK(hsa_queue_destroy(queue));
}

/* The dynamic linker's lock is held all through a constructor. */
static void constructor(char **args)
{
    signal(SIGUSR1, launch_noop);
    REQUIRE(dlopen(args[0], RTLD_NOW));
    hsa_queue_t *queue = new_queue(gpus, 256);
    for (int i = 0; i < 300; i++) {
        run(queue, gemm(MS), 1);
        drain(queue);
    }
}

static const struct scenario scenarios[] = {
    {"plain", plain, 0, "three each of two kernels, on each GPU"},
    {"twice", twice, 0, "that, and one more kernel after the runtime has been restarted"},
    {"rare", rare, 0, "one kernel amid 2,000 of another"},
    {"unordered", unordered, 0, "kernels without the barrier bit"},
    {"busy", busy, 0, "two queues that both always have work, until the input ends"},
    {"beside", beside, 0, "a long kernel, and short ones on another queue until the input ends"},
    {"crossed", crossed, 0, "a kernel waits for a later one on another queue"},
    {"crossed-behind", crossed_behind, 0, "likewise, with the later one measured"},
    {"crowded", crowded, 0, "a long kernel, beside a queue that is filled at once"},
    {"cramped", cramped, 0, "a queue that is filled at once"},
    {"destroyed", destroyed, 0, "destroy a queue with a hung kernel, then as plain"},
    {"cooperative", cooperative, 0, "a kernel on the cooperative queue, then as plain"},
    {"abandoned", abandoned, 0, "shut down with a hung kernel"},
    {"exiting", exiting, 0, "exit as soon as a kernel has ended"},
    {"constructor", constructor, 1, "LIBRARY: launch when its constructor raises SIGUSR1"},
    {0},
};

int main(int argc, char **argv)
{
    return run_scenario(scenarios, argc, argv);
}
