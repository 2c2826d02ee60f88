/* Asynchronous copies, and what a program may do with their signals. A ROUTE is "dma" for uploads,
 * or "kernel" for copies within a GPU, which the runtime does with a kernel of its own. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hsa_support.h"
#include "scenario.h"

enum {
    BYTES = 2 * MIB, /* The runtime gives smaller copies within a GPU to a DMA engine. */
};

static char *host, *device, *source;
static hsa_agent_t source_agent;
static const char *route = "dma";

static void prepare(void)
{
    start_runtime();
    host = allocate(cpu.fine_pool, BYTES);
    device = allocate(gpus[0].coarse_pool, BYTES);
    bool by_dma = strcmp(route, "dma") == 0;
    source = by_dma ? host : allocate(gpus[0].coarse_pool, BYTES);
    source_agent = by_dma ? cpu.agent : gpus[0].agent;
}

static void copy_after(size_t bytes, const hsa_signal_t *after, hsa_signal_t done)
{
    CHECK(hsa_amd_memory_async_copy(device, gpus[0].agent, source, source_agent, bytes,
                                    after != NULL, after, done));
}

static void copy_and_wait(size_t bytes, hsa_signal_t done)
{
    hsa_signal_store_relaxed(done, 1);
    copy_after(bytes, NULL, done);
    wait_for_zero(done);
}

static void print_time(hsa_signal_t signal)
{
    hsa_amd_profiling_async_copy_time_t time = {0};
    hsa_status_t status = hsa_amd_profiling_get_async_copy_time(signal, &time);
    printf("{\"status\":%d,\"start_ns\":%lu,\"end_ns\":%lu}\n", status, time.start, time.end);
    fflush(stdout);
}

static void own_times(char **args)
{
    hsa_signal_t done = new_signal(1);
    copy_and_wait(BYTES - 1, done);
    print_time(done);
    CHECK(hsa_amd_profiling_async_copy_enable(true));
    copy_and_wait(BYTES - 2, done);
    print_time(done);
    CHECK(hsa_amd_profiling_async_copy_enable(false));
    copy_and_wait(BYTES - 3, done);
}

static void shared(char **args)
{
    hsa_signal_t gate = new_signal(1), done = new_signal(0);
    for (int i = 1; i <= 20; i++) {
        hsa_signal_add_relaxed(done, 1);
        copy_after(BYTES - i, &gate, done);
    }
    hsa_signal_add_relaxed(done, 7);
    hsa_signal_store_screlease(gate, 0);
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 8, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED) > 7) {
    }
    usleep(20000);
    REQUIRE(hsa_signal_load_scacquire(done) == 7);
}

/* The second copy's end shows that the first has ended, since one engine does both in order. */
static void inferred(char **args)
{
    hsa_signal_t later = new_signal(1), first = new_signal(0);
    for (int i = 0; i < 300; i++) {
        hsa_signal_store_relaxed(first, 2);
        hsa_signal_store_relaxed(later, 1);
        copy_after(1000, NULL, first);
        copy_after(2000, NULL, later);
        while (hsa_signal_load_scacquire(later) != 0) {
        }
        if (i % 3 == 0) {
            REQUIRE(hsa_signal_load_scacquire(first) == 1);
        } else if (i % 3 == 1) {
            hsa_signal_silent_store_relaxed(first, 5);
        } else {
            CHECK(hsa_signal_destroy(first));
            first = new_signal(5);
        }
        usleep(300);
        REQUIRE(hsa_signal_load_scacquire(first) == (i % 3 ? 5 : 1));
    }
}

/* One signal serves a copy and then a kernel, which stamps it too. */
static void chain(char **args)
{
    hsa_queue_t *queue = new_queue(&gpus[0], 64);
    hsa_kernel_dispatch_packet_t kernel = kernel_packet(&gpus[0], "sim_busy", MS);
    hsa_signal_t copied = new_signal(0), computed = new_signal(0), last = new_signal(0);
    CHECK(hsa_amd_profiling_set_profiler_enabled(queue, true));
    for (int i = 1; i <= 10; i++) {
        hsa_signal_store_relaxed(copied, 1);
        hsa_signal_store_relaxed(computed, 1);
        hsa_signal_store_relaxed(last, 1);
        hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND,
                                            .dep_signal = {copied}};
        kernel.completion_signal = computed;
        submit(queue, &barrier, 1);
        submit(queue, &kernel, 1);
        copy_after(BYTES - 2 * i, NULL, copied);
        copy_after(BYTES - 2 * i - 1, &computed, last);
        wait_for_zero(last);
        hsa_signal_store_relaxed(last, 1);
        kernel.completion_signal = last;
        submit(queue, &kernel, 1);
        wait_for_zero(last);
    }
}

static void refused(char **args)
{
    hsa_signal_t done = new_signal(1), gone = new_signal(1);
    copy_after(0, NULL, done);
    hsa_agent_t gpu = gpus[0].agent;
    printf("[%d,", hsa_amd_memory_async_copy(NULL, gpu, source, source_agent, 1, 0, NULL, done));
    printf("%d,", hsa_amd_memory_async_copy(device, gpu, source, source_agent, 1, 0, NULL,
                                            (hsa_signal_t){0}));
    CHECK(hsa_signal_destroy(gone));
    printf("%d,", hsa_amd_memory_async_copy(device, gpu, source, source_agent, 1, 0, NULL, gone));
    printf("%d,", hsa_amd_memory_async_copy_on_engine(device, gpu, source, source_agent, 1, 0, NULL,
                                                      done, 0, false));
    printf("%d]\n", hsa_amd_memory_async_copy_rect(NULL, NULL, NULL, NULL, NULL, gpu,
                                                   hsaHostToDevice, 0, NULL, done));
    usleep(20000);
    REQUIRE(hsa_signal_load_scacquire(done) == 1);
    copy_and_wait(BYTES, done);
}

static bool block(hsa_signal_value_t value, void *entered)
{
    hsa_signal_store_screlease(*(hsa_signal_t *)entered, 0);
    pause();
    return false;
}

static void blocked_handler(char **args)
{
    hsa_signal_t entered = new_signal(1);
    CHECK(hsa_amd_signal_async_handler(new_signal(0), HSA_SIGNAL_CONDITION_EQ, 0, block, &entered));
    wait_for_zero(entered);
    copy_and_wait(BYTES, new_signal(1));
}

static void flood(char **args)
{
    long count = atol(args[0]);
    hsa_signal_t gate = new_signal(1), done = new_signal(count);
    for (int round = 0; round < 2; round++) {
        hsa_signal_store_relaxed(gate, 1);
        hsa_signal_store_relaxed(done, count);
        for (long i = 0; i < count; i++)
            copy_after(100, i ? NULL : &gate, done);
        /* Interrupt events are few, and the program must still get one. */
        REQUIRE(((uint64_t *)new_signal(1).handle)[2] != 0);
        hsa_signal_store_screlease(gate, 0);
        wait_for_zero(done);
    }
}

static void *copy_many(void *shares)
{
    for (int i = 0; i < 200; i++) {
        hsa_signal_t done = new_signal(shares ? 2 : 1);
        copy_after(1000, NULL, done);
        if (shares)
            copy_after(1000, NULL, done);
        wait_for_zero(done);
        CHECK(hsa_signal_destroy(done));
    }
    return NULL;
}

static void threads(char **args)
{
    pthread_t workers[4];
    for (intptr_t i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, copy_many, (void *)(i % 2));
    for (int i = 0; i < 4; i++) {
        for (bool on = true; pthread_tryjoin_np(workers[i], NULL) != 0; on = !on) {
            CHECK(hsa_amd_profiling_async_copy_enable(on));
            usleep(100);
        }
    }
}

static hsa_signal_t exit_gate, exit_done;

static void copy_at_exit(void)
{
    if (!exit_done.handle)
        return;
    hsa_signal_store_screlease(exit_gate, 0);
    wait_for_zero(exit_done);
    copy_and_wait(BYTES - 2, exit_done);
    puts("\"copied\"");
}

static void in_exit_handler(char **args)
{
    exit_gate = new_signal(1);
    exit_done = new_signal(1);
    copy_after(BYTES - 1, &exit_gate, exit_done);
}

static void unfinished(char **args)
{
    hsa_signal_t never = new_signal(1);
    copy_and_wait(BYTES - 1, new_signal(1));
    copy_after(BYTES - 2, &never, new_signal(1));
}

static void restart(char **args)
{
    CHECK(hsa_amd_profiling_async_copy_enable(true));
    unfinished(args);
    stop_runtime();
    prepare();
    hsa_signal_t done = new_signal(1);
    copy_and_wait(BYTES - 3, done);
    print_time(done);
}

static void forked(char **args)
{
    hsa_signal_t gate = new_signal(1), done = new_signal(1);
    copy_after(BYTES, &gate, done);
    if (fork() == 0)
        exit(0);
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
    hsa_signal_store_screlease(gate, 0);
    wait_for_zero(done);
}

static void within_host(char **args)
{
    hsa_signal_t done = new_signal(1);
    char *other = allocate(cpu.fine_pool, BYTES);
    write_pattern(host, BYTES, 1);
    CHECK(hsa_amd_memory_async_copy(other, cpu.agent, host, cpu.agent, BYTES, 0, NULL, done));
    wait_for_zero(done);
    REQUIRE(memcmp(other, host, BYTES) == 0);
}

static void between_processes(char **args)
{
    hsa_signal_t done;
    CHECK(hsa_amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_IPC, &done));
    copy_and_wait(BYTES, done);
}

static void on_demand(char **args)
{
    hsa_signal_t done = new_signal(1);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "profile\n") == 0)
            CHECK(hsa_amd_profiling_async_copy_enable(true));
        copy_and_wait(1000, done);
        print_time(done);
    }
}

static const struct scenario scenarios[] = {
    {"own-times", own_times, 1, "ROUTE: ask for a copy's time without profiling, then with it"},
    {"shared", shared, 1, "ROUTE: 20 copies with one signal"},
    {"inferred", inferred, 0, "read, reuse or destroy a signal on the strength of a later copy"},
    {"chain", chain, 1, "ROUTE: ten times a copy, a kernel and a copy that wait for each other"},
    {"refused", refused, 1, "ROUTE: a copy of nothing, five that fail, and one that works"},
    {"blocked", blocked_handler, 1, "ROUTE: a copy while the runtime's handler thread is stuck"},
    {"flood", flood, 1, "COUNT: twice, that many copies with one signal in flight at once"},
    {"threads", threads, 0, "1200 copies on 4 threads, while profiling goes on and off"},
    {"at-exit", in_exit_handler, 1, "ROUTE: an exit handler waits for a copy, and makes another"},
    {"unfinished", unfinished, 1, "ROUTE: exit with a copy that never starts"},
    {"restart", restart, 1, "ROUTE: shut down with such a copy, start again, and copy"},
    {"fork", forked, 1, "ROUTE: a child exits while a copy is in flight"},
    {"within-host", within_host, 0, "a copy that a thread of the runtime's does"},
    {"ipc", between_processes, 1, "ROUTE: a copy whose signal other processes may have too"},
    {"on-demand", on_demand, 0, "a copy for each line of input; 'profile' turns profiling on"},
    {0},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = choose_scenario(scenarios, argc, argv);
    if (strncmp(scenario->help, "ROUTE", 5) == 0)
        route = argv[2];
    atexit(copy_at_exit); /* First, so that it runs after those of the runtime and its tools. */
    prepare();
    scenario->run(argv + 2);
    return 0;
}
