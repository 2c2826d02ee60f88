/* Launches kernels through HSA, on request. */
#include <malloc.h>

#include "hsa_support.h"
#include "scenario.h"
#include "turns.h"

enum {
    QUEUE_PACKETS = 4096,
    /* Slow enough that `light` can afford to time every launch, which is its worst case. */
    SLOW_KERNEL_NS = 500000,
    /* Small, since a queue's size bounds its pool of signals, whose growth could hide a leak. */
    CHURNED_QUEUE_PACKETS = 1024,
    BURSTS_IN_A_QUEUES_LIFE = 16,
};

static hsa_queue_t *queue;
static hsa_kernel_dispatch_packet_t noop, slow;
static hsa_signal_t signals[BURST], last;

static hsa_signal_t armed(hsa_signal_t signal)
{
    hsa_signal_silent_store_relaxed(signal, 1);
    return signal;
}

static void launch(hsa_queue_t *target, hsa_kernel_dispatch_packet_t kernel, hsa_signal_t signal)
{
    kernel.completion_signal = signal;
    submit(target, &kernel, 1);
}

static void end_with_barrier(void)
{
    hsa_barrier_and_packet_t barrier = {
        .header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
        .completion_signal = armed(last),
    };
    submit(queue, &barrier, 1);
}

static void wait_for_last(void)
{
    wait_for_zero(last);
}

static void burst_without_signals(void)
{
    for (int i = 0; i < BURST; i++)
        submit(queue, &noop, 1);
    end_with_barrier();
}

static void burst_with_signals(void)
{
    for (int i = 0; i < BURST; i++)
        launch(queue, noop, armed(signals[i]));
}

static void one_with_signal(void)
{
    launch(queue, slow, armed(last));
}

static void one_then_barrier(void)
{
    submit(queue, &slow, 1);
    end_with_barrier();
}

/* One kernel in 16 has a new signal. A ring of them is kept, so that addresses vary. */
static void burst_with_new_signals(hsa_queue_t *target)
{
    static unsigned next;
    for (int i = 0; i < BURST; i++) {
        hsa_signal_t signal = {0};
        if (i % 16 == 0) {
            hsa_signal_t *kept = &signals[next++ % (BURST - 1)];
            signal = new_signal(1);
            CHECK(hsa_signal_destroy(*kept));
            *kept = signal;
        }
        launch(target, noop, signal);
    }
}

/* Half of the work goes to a queue that lasts, and half to queues that come and go. */
static void churn(long until)
{
    static long dispatches;
    static hsa_queue_t *lasting;
    if (!lasting)
        lasting = new_queue(&gpus[0], CHURNED_QUEUE_PACKETS);
    while (dispatches < until) {
        hsa_queue_t *brief = new_queue(&gpus[0], CHURNED_QUEUE_PACKETS);
        for (int i = 0; i < BURSTS_IN_A_QUEUES_LIFE; i++, dispatches += 2 * BURST) {
            burst_with_new_signals(lasting);
            burst_with_new_signals(brief);
            if (i % 4 == 3) {
                drain(lasting);
                drain(brief);
            }
        }
        CHECK(hsa_queue_destroy(brief));
    }
    struct mallinfo2 heap = mallinfo2();
    printf("{\"dispatches\":%ld,\"heap_bytes\":%zu,\"signals\":%ld}\n", dispatches,
           heap.uordblks + heap.hblkhd, __atomic_load_n(&tools.live_signals, __ATOMIC_RELAXED));
    fflush(stdout);
}

int main(void)
{
    start_runtime();
    queue = new_queue(&gpus[0], QUEUE_PACKETS);
    noop = kernel_packet(&gpus[0], "noop", 0);
    slow = kernel_packet(&gpus[0], "sim_busy", SLOW_KERNEL_NS);
    /* Only the one that is waited for interrupts. A simulated interrupt wakes every sleeping
     * thread, which would be counted. */
    for (int i = 0; i < BURST - 1; i++)
        CHECK(hsa_amd_signal_create(0, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signals[i]));
    last = signals[BURST - 1] = new_signal(0);

    char request[32];
    for (long amount; scanf("%31s %ld", request, &amount) == 2;) {
        if (strcmp(request, "bursts") == 0)
            measure_cost(amount, burst_without_signals, wait_for_last);
        else if (strcmp(request, "signalled-bursts") == 0)
            measure_cost(amount, burst_with_signals, wait_for_last);
        else if (strcmp(request, "own-signal") == 0)
            measure_delay(amount, one_with_signal, wait_for_last);
        else if (strcmp(request, "then-barrier") == 0)
            measure_delay(amount, one_then_barrier, wait_for_last);
        else if (strcmp(request, "churn") == 0)
            churn(amount);
        else
            errx(2, "unknown request %s", request);
    }
    return 0;
}
