/* Queues that are stuck, and queues that only look it. */
#include <unistd.h>

#include "hsa_support.h"
#include "scenario.h"

enum {
    /* So many launches of a kernel that `light` stops timing most of them. */
    FAMILIAR = 40000,
};

static hsa_queue_t *queue;

static hsa_barrier_and_packet_t barrier(bool is_closed)
{
    return (hsa_barrier_and_packet_t){
        .header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
        .dep_signal = {is_closed ? new_signal(1) : (hsa_signal_t){0}},
        .completion_signal = new_signal(1),
    };
}

static void make_familiar(const hsa_kernel_dispatch_packet_t *packets, unsigned count)
{
    for (int i = 0; i < FAMILIAR; i++)
        submit(queue, packets, count);
}

static void stuck(char **args)
{
    hsa_kernel_dispatch_packet_t pair[] = {kernel_packet(&gpus[0], "noop", 0),
                                           kernel_packet(&gpus[0], "sim_busy", 0)};
    hsa_kernel_dispatch_packet_t last[] = {
        pair[0], kernel_packet(&gpus[0], "sim_busy", atol(args[1]) * MS), pair[0]};
    make_familiar(pair, 2);
    drain(queue);
    for (int i = 0; i < 3 && strcmp(args[0], "signals") == 0; i++)
        last[i].completion_signal = new_signal(1);
    submit(queue, last, 3);
    if (strcmp(args[0], "then-a-copy") == 0) {
        /* As HIP does: one barrier lets the copy start, and another waits for it. */
        hsa_barrier_and_packet_t barriers[] = {barrier(false), barrier(true)};
        submit(queue, barriers, 2);
    }
    drain(queue);
    puts("{\"ended\":true}");
    fflush(stdout);
    pause();
}

static void idle(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "noop", 0);
    make_familiar(&packet, 1);
    if (strcmp(args[0], "gated") == 0) {
        hsa_barrier_and_packet_t barriers[] = {barrier(true), barrier(false)};
        submit(queue, barriers, 2);
    } else {
        if (strcmp(args[0], "unprofiled") == 0)
            CHECK(hsa_amd_profiling_set_profiler_enabled(queue, false));
        packet.completion_signal = new_signal(1);
        submit(queue, &packet, 1);
        wait_for_zero(packet.completion_signal);
        hsa_signal_store_relaxed(packet.completion_signal, 1);
    }
    puts("{\"idle\":true}");
    fflush(stdout);
    pause();
}

static void gated(char **args)
{
    hsa_signal_t gate = new_signal(1);
    hsa_barrier_and_packet_t plain = {.header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal[1] = gate};
    hsa_amd_barrier_value_packet_t by_value = {
        .header = {HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE},
        .signal = gate,
        .value = 1,
        .mask = INT64_MAX,
        .cond = HSA_SIGNAL_CONDITION_LT,
    };
    hsa_kernel_dispatch_packet_t packets[] = {kernel_packet(&gpus[0], "noop", 0),
                                              kernel_packet(&gpus[0], "sim_hang", 0)};
    submit(queue, &packets[0], 1);
    submit(queue, strcmp(args[0], "plain") == 0 ? (void *)&plain : &by_value, 1);
    submit(queue, &packets[1], 1);
    puts("{\"gated\":true}");
    fflush(stdout);
    getchar();
    hsa_signal_store_screlease(gate, 0);
    drain(queue);
}

static void overlapping(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "sim_busy", MS / 2);
    packet.header &= ~(1 << HSA_PACKET_HEADER_BARRIER);
    for (uint64_t i = 0;; i++) {
        submit(queue, &packet, 1);
        if (i == 2 * queue->size) {
            puts("{\"full\":true}");
            fflush(stdout);
        }
    }
}

static const struct scenario scenarios[] = {
    {"stuck", stuck, 2, "signals|none|then-a-copy MS: one launch of a frequent kernel lasts MS"},
    {"idle", idle, 1, "gated|rearmed|unprofiled: a signal stays at 1 with no kernel running"},
    {"gated", gated, 1, "plain|by-value: a barrier holds back a hang until input comes"},
    {"overlapping", overlapping, 0, "keep the queue full of kernels that have no barrier bit"},
    {0},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = choose_scenario(scenarios, argc, argv);
    start_runtime();
    queue = new_queue(&gpus[0], 1024);
    scenario->run(argv + 2);
    return 0;
}
