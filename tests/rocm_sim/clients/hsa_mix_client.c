/* A seeded random mix of threads, queues, signals, barriers and copies.
 *
 * A line of input gives each thread that many steps; 0 means until the next line. A line of output
 * then says that all work has ended. What was submitted and observed goes to JOURNAL, as JSON. */
#include "mix_steps.h"

enum {
    THREADS = 4,
    SHARED_QUEUES = 2,
    JOBS = 6,
};

struct worker {
    pthread_t thread;
    uint64_t random_state;
    struct mix_queue queue;
    struct job jobs[JOBS];
};

static struct worker workers[THREADS];
static struct mix_queue shared[SHARED_QUEUES];
static unsigned steps;
static bool stopping, times_copies;

static void finish_trip(struct job *job)
{
    REQUIRE(memcmp(job->host, job->host + job->bytes, job->bytes) == 0);
    if (times_copies) {
        hsa_amd_profiling_async_copy_time_t time;
        CHECK(hsa_amd_profiling_get_async_copy_time(job->signals[0], &time));
        NOTE("download_time", "\"bytes\":%zu,\"start_ns\":%lu,\"end_ns\":%lu", job->bytes,
             time.start, time.end);
    }
    CHECK(hsa_amd_memory_pool_free(job->host));
    CHECK(hsa_amd_memory_pool_free(job->device));
}

static void finish(struct job *job, bool keeps_signals)
{
    if (job->awaited[0]) {
        hsa_wait_state_t how = one_in(4) ? HSA_WAIT_STATE_ACTIVE : HSA_WAIT_STATE_BLOCKED;
        /* With a limit, since a wait for a busy signal never gives up its core. */
        while (hsa_signal_wait_scacquire(job->signals[0], HSA_SIGNAL_CONDITION_LT, 1,
                                         one_in(2) ? 20000 : MS / 4, how) > 0)
            usleep(20);
        NOTE("woken", "\"numbers\":[%u,%u],\"time_ns\":%lu", job->awaited[0],
             job->awaited[1] ?: job->awaited[0], now_ns());
    }
    if (job->has_times) {
        hsa_amd_profiling_dispatch_time_t time;
        CHECK(hsa_amd_profiling_get_dispatch_time(gpus[job->gpu].agent, job->signals[0], &time));
        NOTE("kernel_time", "\"number\":%u,\"start_ns\":%lu,\"end_ns\":%lu", job->awaited[0],
             time.start, time.end);
    }
    if (job->bytes)
        finish_trip(job);

    struct job next = {0};
    for (unsigned i = 0; i < SIGNALS_IN_A_JOB; i++) {
        if (!job->signals[i].handle)
            continue;
        REQUIRE(hsa_signal_load_scacquire(job->signals[i]) == 0);
        if (keeps_signals)
            next.signals[i] = job->signals[i];
        else
            CHECK(hsa_signal_destroy(job->signals[i]));
    }
    *job = next;
}

static struct mix_queue *any_queue(struct worker *worker)
{
    return one_in(2) ? &worker->queue : &shared[below(SHARED_QUEUES)];
}

static void replace(struct mix_queue *queue)
{
    if (pthread_rwlock_trywrlock(&queue->in_use) != 0)
        return;
    close_queue(queue);
    open_queue(queue);
    pthread_rwlock_unlock(&queue->in_use);
}

static void take_step(struct worker *worker)
{
    static step *const choices[] = {
        no_signals,    no_signals, own_signal, own_signal,
        batch,         dependency, round_trip, signal_shared_by_queues,
        rising_signal, stall,
    };
    struct job *job = &worker->jobs[below(JOBS)];
    finish(job, !one_in(3));
    if (one_in(30))
        replace(any_queue(worker));

    struct mix_queue *one = any_queue(worker), *other = any_queue(worker);
    pthread_rwlock_rdlock(&one->in_use);
    pthread_rwlock_rdlock(&other->in_use);
    choices[below(sizeof choices / sizeof *choices)](job, one, other);
    pthread_rwlock_unlock(&other->in_use);
    pthread_rwlock_unlock(&one->in_use);
    if (one_in(5))
        finish(job, one_in(2));
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    random_state = worker->random_state;
    for (unsigned i = 0; steps ? i < steps : !__atomic_load_n(&stopping, __ATOMIC_RELAXED); i++) {
        take_step(worker);
        if (!steps)
            usleep(below(1000)); /* Keeps the logs of a long phase short. */
    }
    for (unsigned i = 0; i < JOBS; i++)
        finish(&worker->jobs[i], true);
    drain_queue(&worker->queue);
    worker->random_state = random_state;
    return NULL;
}

static void run_phase(void)
{
    stopping = false;
    for (unsigned i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
    if (!steps && scanf("%*s") != 0)
        errx(2, "the input ended in an open-ended phase");
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (unsigned i = 0; i < THREADS; i++)
        CHECK(pthread_join(workers[i].thread, NULL));
    for (unsigned i = 0; i < SHARED_QUEUES; i++)
        drain_queue(&shared[i]);
}

static void set_up(void)
{
    start_runtime();
    if (gpu_count != 2)
        errx(2, "this needs SIMKFD_GPUS=2");
    if (times_copies)
        CHECK(hsa_amd_profiling_async_copy_enable(true));
    /* The lengths differ by more than the clocks do, so that one cannot pass for another. */
    for (unsigned i = 0; i < gpu_count * NAMES; i++)
        kernels[i / NAMES][i % NAMES] =
            kernel_packet(&gpus[i / NAMES], names[i % NAMES], i % NAMES * 15000);
    for (unsigned i = 0; i < SHARED_QUEUES + THREADS; i++) {
        struct mix_queue *queue = i < THREADS ? &workers[i].queue : &shared[i - THREADS];
        *queue =
            (struct mix_queue){.is_shared = i >= THREADS, .in_use = PTHREAD_RWLOCK_INITIALIZER};
        open_queue(queue);
    }
    for (unsigned i = 0; i < THREADS; i++)
        workers[i].random_state = below(UINT32_MAX);
}

static void tear_down(void)
{
    for (unsigned i = 0; i < THREADS; i++) {
        for (unsigned j = 0; j < JOBS; j++)
            finish(&workers[i].jobs[j], false);
        close_queue(&workers[i].queue);
    }
    for (unsigned i = 0; i < SHARED_QUEUES; i++)
        close_queue(&shared[i]);
    for (unsigned i = 0; i < gpu_count * NAMES; i++)
        CHECK(hsa_amd_memory_pool_free(kernels[i / NAMES][i % NAMES].kernarg_address));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: hsa-mix-client SEED JOURNAL");
    random_state = atol(argv[1]);
    times_copies = random_state % 2;
    if (!(journal = fopen(argv[2], "w")))
        err(2, "cannot write %s", argv[2]);
    set_up();
    for (;;) {
        puts("idle");
        fflush(NULL);
        if (scanf("%u", &steps) != 1)
            break;
        run_phase();
    }
    /* No hsa_shut_down, after which the hook would report nothing as live whatever it had missed.
     */
    tear_down();
    return 0;
}
