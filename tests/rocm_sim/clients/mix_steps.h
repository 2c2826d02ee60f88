/* What a thread of hsa-mix-client can do in one step. A packet only ever waits for work that was
 * submitted before it, so no mix can deadlock. */
#ifndef MIX_STEPS_H
#define MIX_STEPS_H

#include <unistd.h>

#include "mix_queue.h"

enum {
    NAMES = 4,
    LARGEST_BATCH = 700,
    SIGNALS_IN_A_JOB = 3,
};

static const char *const names[NAMES] = {"noop", "sim_busy_gemm", "sim_busy_softmax",
                                         "_ZN4demo15sim_busy_reduceIfLi256EEEvm"};
static hsa_kernel_dispatch_packet_t kernels[2][NAMES];
static FILE *journal;
#define NOTE(event, fields, ...)                                                                   \
    fprintf(journal, "{\"event\":\"" event "\"," fields "}\n", __VA_ARGS__)

/* Work that a thread will wait for. Its first signal ends last, and all must end at 0. */
struct job {
    hsa_signal_t signals[SIGNALS_IN_A_JOB];
    unsigned awaited[2]; /* Kernels that have ended once the first signal is 0. */
    bool has_times;      /* The first signal holds the first of those kernels' times. */
    unsigned gpu;
    char *host, *device; /* For a round trip of `bytes`. */
    size_t bytes;
};

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

/* Often the signal that was there, and otherwise a new one of either kind. */
static hsa_signal_t arm(struct job *job, unsigned which, hsa_signal_value_t value)
{
    hsa_signal_t *signal = &job->signals[which];
    if (signal->handle) {
        (one_in(2) ? hsa_signal_store_relaxed : hsa_signal_silent_store_relaxed)(*signal, value);
    } else {
        uint64_t kind = one_in(2) ? HSA_AMD_SIGNAL_AMD_GPU_ONLY : 0;
        CHECK(hsa_amd_signal_create(value, 0, NULL, kind, signal));
    }
    return *signal;
}

/* Submits `count` kernels, of which every `period`th has `signal`. A kernel's number is its count
 * of workgroups, which both the simulator and the hook record. Returns the last one's. */
static unsigned launch(struct mix_queue *queue, unsigned count, hsa_signal_t signal,
                       unsigned period)
{
    static unsigned launched;
    unsigned first = __atomic_fetch_add(&launched, count, __ATOMIC_RELAXED) + 1;
    union packet packets[LARGEST_BATCH];
    unsigned chosen[LARGEST_BATCH];
    for (unsigned i = 0; i < count; i++) {
        hsa_kernel_dispatch_packet_t *kernel = &packets[i].kernel;
        chosen[i] = count > 16 && !one_in(16) ? 0 : below(NAMES);
        *kernel = kernels[queue->gpu][chosen[i]];
        kernel->workgroup_size_x = 1 + below(128);
        kernel->grid_size_x = (first + i) * kernel->workgroup_size_x;
        kernel->grid_size_x -= below(kernel->workgroup_size_x);
        kernel->grid_size_y = kernel->workgroup_size_y = 1 + below(4);
        if (one_in(3))
            kernel->header &= ~(1 << HSA_PACKET_HEADER_BARRIER);
        if ((count - 1 - i) % period == 0)
            kernel->completion_signal = signal;
    }
    uint64_t submitted_ns = now_ns(), index = write_packets(queue, packets, count);
    for (unsigned i = 0; i < count; i++) {
        NOTE("kernel",
             "\"number\":%u,\"kernel\":\"%s\",\"gpu\":%u,\"queue\":%u,\"index\":%lu,"
             "\"has_signal\":%d,\"submitted_ns\":%lu",
             first + i, names[chosen[i]], queue->gpu, queue->number, index + i,
             packets[i].kernel.completion_signal.handle != 0, submitted_ns);
    }
    return first + count - 1;
}

static void bar(struct mix_queue *queue, hsa_signal_t dependency, hsa_signal_t completion)
{
    unsigned type = one_in(3) ? HSA_PACKET_TYPE_BARRIER_OR : HSA_PACKET_TYPE_BARRIER_AND;
    union packet packet = {.barrier = {.header = type | below(2) << HSA_PACKET_HEADER_BARRIER,
                                       .completion_signal = completion}};
    packet.barrier.dep_signal[below(5)] = dependency;
    write_packets(queue, &packet, 1);
}

/* Kernels that complete into the job's first signal: one of their own, or one that they share. */
static void launch_awaited(struct job *job, struct mix_queue *queue, unsigned count,
                           unsigned period)
{
    job->awaited[0] = launch(queue, count, arm(job, 0, (count + period - 1) / period), period);
    job->has_times = queue->is_profiled;
    job->gpu = queue->gpu;
}

typedef void step(struct job *job, struct mix_queue *one, struct mix_queue *other);

static void no_signals(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    launch(one, 1 + below(8), (hsa_signal_t){0}, 1);
}

static void own_signal(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    launch_awaited(job, one, 1, 1);
}

static void batch(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    unsigned most = one_in(4) ? LARGEST_BATCH : 12, count = 1 + below(most);
    launch_awaited(job, one, count < one->handle->size ? count : one->handle->size,
                   one_in(2) ? LARGEST_BATCH : 1 + below(3));
}

static void signal_shared_by_queues(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    hsa_signal_t signal = arm(job, 0, 5);
    job->awaited[0] = launch(one, 2, signal, 1);
    job->awaited[1] = launch(other, 3, signal, 1);
}

static void dependency(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    job->awaited[1] = launch(one, 1, arm(job, 1, 1), 1);
    bar(other, job->signals[1], one_in(2) ? arm(job, 2, 1) : (hsa_signal_t){0});
    launch_awaited(job, other, 1, 1);
    NOTE("dependency", "\"earlier\":%u,\"later\":%u", job->awaited[1], job->awaited[0]);
}

/* A count of work in flight, raised before each launch. So it is 1 at first, yet shared. */
static void rising_signal(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    hsa_signal_t signal = arm(job, 0, 1);
    job->awaited[0] = launch(one, 1, signal, 1);
    hsa_signal_add_relaxed(signal, 1);
    job->awaited[1] = launch(other, 1, signal, 1);
    NOTE("shared_late", "\"number\":%u", job->awaited[0]);
}

/* Holds a queue up from the host, so that other threads fill it. */
static void stall(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    bar(one, arm(job, 1, 1), (hsa_signal_t){0});
    usleep(below(3000));
    hsa_signal_store_screlease(job->signals[1], 0);
    launch_awaited(job, one, 1, 1);
}

/* Up, a kernel, and down again. The size tells this trip's copies from all others. */
static void round_trip(struct job *job, struct mix_queue *one, struct mix_queue *other)
{
    static unsigned trips;
    const struct device *gpu = &gpus[one->gpu];
    size_t bytes = job->bytes = 1001 + 2 * __atomic_fetch_add(&trips, 1, __ATOMIC_RELAXED);
    job->host = allocate(cpu.fine_pool, 2 * bytes);
    job->device = allocate(gpu->coarse_pool, bytes);
    write_pattern(job->host, bytes, bytes);

    bool shares = one_in(3); /* The upload's signal, with a kernel. */
    arm(job, 1, 1 + shares);
    if (shares)
        launch(other, 1, job->signals[1], 1);
    uint64_t submitted_ns = now_ns();
    CHECK(hsa_amd_memory_async_copy(job->device, gpu->agent, job->host, cpu.agent, bytes, 0, NULL,
                                    job->signals[1]));
    bar(one, job->signals[1], (hsa_signal_t){0});
    job->awaited[0] = launch(one, 1, arm(job, 2, 1), 1);
    CHECK(hsa_amd_memory_async_copy(job->host + bytes, cpu.agent, job->device, gpu->agent, bytes, 1,
                                    &job->signals[2], arm(job, 0, 1)));
    NOTE("trip", "\"bytes\":%zu,\"number\":%u,\"gpu\":%u,\"submitted_ns\":%lu", bytes,
         job->awaited[0], one->gpu, submitted_ns);
}

#endif
