/* Writes bursts of events on request. Each input line is "HOW THREADS EVENTS_EACH", and the answer
 * is the nanoseconds of processor time that an event took its thread. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/producer.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "peer_probe.h"

#define MAX_THREADS 2
#define NAMES 64
#define DURATIONS 16384 /* Too many for a branch predictor to learn. */

struct worker {
    pthread_t thread;
    int cpu;
    struct gt_op *ops[NAMES];
    struct gt_queue *queue;
    uint64_t last_end_ns;
    uint64_t spent_ns;
} __attribute__((aligned(128)));

static struct worker workers[MAX_THREADS];
static uint16_t durations_ns[DURATIONS];
static uint64_t device_ns; /* The made-up device's clock. */
static char how[16];
static int threads, events, ready;

static uint64_t thread_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * GT_SECOND + now.tv_nsec;
}

static inline __attribute__((always_inline)) void
burst(struct worker *worker, void (*emit)(struct worker *, struct gt_op *, struct gt_record *))
{
    uint64_t began_ns = thread_time_ns(), at_ns = device_ns;
    for (int i = 0, count = events; i < count; i++) {
        uint16_t duration_ns = durations_ns[i % DURATIONS];
        struct gt_record record = {
            .queue_id = 1,
            .begin_ns = at_ns + 100,
            .end_ns = at_ns + 100 + duration_ns,
            .size = 128,
            .launch = {.weight = 1,
                       .dispatch_ns = at_ns - durations_ns[(i + 7) % DURATIONS],
                       .complete_ns = at_ns + 200 + duration_ns,
                       .group_size = 256},
        };
        at_ns = record.end_ns;
        emit(worker, worker->ops[duration_ns % NAMES], &record);
    }
    worker->spent_ns = thread_time_ns() - began_ns;
    worker->last_end_ns = at_ns;
}

static inline void to_lttng(struct worker *worker, struct gt_op *op, struct gt_record *record)
{
    (void)worker, (void)op;
    lttng_ust_do_tracepoint(peer, launch, record);
}

static inline void to_ring(struct worker *worker, struct gt_op *op, struct gt_record *record)
{
    (void)worker;
    gt_complete(op, record);
}

static inline void whole_launch(struct worker *worker, struct gt_op *op, struct gt_record *record)
{
    record->launch.weight = gt_sample(op);
    gt_count(op, worker->queue, 0);
    gt_complete(op, record);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(worker->cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
    /* A core each and a spinning start, so that two threads really do write at once. */
    gt_add(&ready, 1);
    while (gt_load(&ready) < threads)
        continue;
    if (strcmp(how, "lttng") == 0)
        burst(worker, to_lttng);
    else if (strcmp(how, "ring") == 0)
        burst(worker, to_ring);
    else
        burst(worker, whole_launch);
    return NULL;
}

static void prepare(void)
{
    if (!gt_start("synthetic", 1))
        exit(1);
    uint32_t device = gt_device("GPU-benchmark", "Benchmark");
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (CPU_COUNT(&allowed) < MAX_THREADS)
        errx(1, "needs %d cores", MAX_THREADS);
    for (int i = 0, cpu = 0; i < MAX_THREADS; i++) {
        while (!CPU_ISSET(cpu, &allowed))
            cpu++;
        workers[i].cpu = cpu++;
        workers[i].queue = gt_queue_open(device);
        for (int n = 0; n < NAMES; n++) {
            char name[32];
            int length = snprintf(name, sizeof name, "kernel_%d_%d", i, n);
            workers[i].ops[n] = gt_named_op(GT_OP_KERNEL, device, 0, 0, name, length);
        }
    }
    /* From 0.25 to 16 microseconds, about evenly over the doublings. */
    for (int i = 0; i < DURATIONS; i++) {
        int least = 256 << rand() % 6;
        durations_ns[i] = least + rand() % least;
    }
}

int main(void)
{
    prepare();
    while (scanf("%15s %d %d", how, &threads, &events) == 3 && threads <= MAX_THREADS) {
        if (strcmp(how, "lttng") == 0 && !lttng_ust_tracepoint_enabled(peer, launch))
            errx(1, "LTTng is not recording");
        /* Records from the future would be refused. */
        while (device_ns > gt_now_ns())
            gt_sleep_ns(GT_MILLISECOND);
        device_ns = gt_max(device_ns, gt_now_ns() - GT_SECOND / 2);
        ready = 0;
        uint64_t spent_ns = 0;
        for (int i = 0; i < threads; i++)
            pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        for (int i = 0; i < threads; i++) {
            pthread_join(workers[i].thread, NULL);
            spent_ns += workers[i].spent_ns;
        }
        for (int i = 0; i < threads; i++)
            device_ns = gt_max(device_ns, workers[i].last_end_ns);
        printf("%f\n", (double)spent_ns / threads / events);
        fflush(stdout);
    }
    return 0;
}
