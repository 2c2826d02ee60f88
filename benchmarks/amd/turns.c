#include "turns.h"

#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <unistd.h>

#include "scenario.h"

enum {
    /* A figure covers enough dispatches to include its share of those that `light` times. */
    BURSTS_IN_A_FIGURE = 8,
};

struct tool_counts tools;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    REQUIRE(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

static bool is_simulator(pid_t thread)
{
    char path[64], name[32];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
    FILE *file = fopen(path, "r");
    REQUIRE(file && fgets(name, sizeof name, file));
    fclose(file);
    return strstr(name, "rocm-sim-") == name;
}

static uint64_t cpu_ns_of(pid_t thread)
{
    return read_clock(~(unsigned)thread << 3 | 6); /* How Linux numbers a thread's CPU clock. */
}

static void pin(pid_t thread, const char *variable)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(atoi(getenv(variable)), &cores);
    REQUIRE(sched_setaffinity(thread, sizeof cores, &cores) == 0);
}

/* Gives this thread a core to itself. Returns the CPU time of the rest, but for the simulator's. */
static uint64_t survey_threads(void)
{
    uint64_t others_ns = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = atoi(entry->d_name);
        if (thread == 0)
            continue;
        pin(thread, thread == getpid() ? "SUBMITTING_CORE" : "OTHER_CORE");
        if (thread != getpid() && !is_simulator(thread))
            others_ns += cpu_ns_of(thread);
    }
    closedir(threads);
    return others_ns;
}

/* A backlog would slow the tracker, since the runtime scans every handler that is pending. */
static void let_tracker_catch_up(void)
{
    while (__atomic_load_n(&tools.finished, __ATOMIC_ACQUIRE) != tools.started)
        sched_yield();
}

void measure_cost(long duration_ms, void (*launch_burst)(void), void (*wait)(void))
{
    /* From the end of the last turn, so that work which a thread put off is still counted. */
    static uint64_t others_before_ns;
    uint64_t end_ns = read_clock(CLOCK_BOOTTIME) + duration_ms * MS, dispatches = 0;
    printf("{\"submitting_ns\":[");
    do {
        uint64_t spent_ns = 0;
        for (int i = 0; i < BURSTS_IN_A_FIGURE; i++) {
            uint64_t before_ns = thread_cpu_ns();
            launch_burst();
            spent_ns += thread_cpu_ns() - before_ns;
            wait();
            let_tracker_catch_up();
        }
        printf("%s%.2f", dispatches ? "," : "", (double)spent_ns / (BURSTS_IN_A_FIGURE * BURST));
        dispatches += BURSTS_IN_A_FIGURE * BURST;
    } while (read_clock(CLOCK_BOOTTIME) < end_ns);
    uint64_t others_ns = survey_threads();
    printf("],\"others_ns\":%.2f,\"dispatches\":%lu,\"tracked\":%lu}\n",
           (double)(others_ns - others_before_ns) / dispatches, dispatches, tools.finished);
    others_before_ns = others_ns;
    fflush(stdout);
}

void measure_delay(long count, void (*launch)(void), void (*wait)(void))
{
    printf("[");
    for (long i = 0; i < count; i++) {
        uint64_t called_ns = read_clock(CLOCK_BOOTTIME);
        launch();
        uint64_t returned_ns = read_clock(CLOCK_BOOTTIME);
        wait();
        uint64_t woken_ns = read_clock(CLOCK_BOOTTIME);
        printf("%s[%lu,%lu,%lu]", i ? "," : "", called_ns, returned_ns, woken_ns);
        let_tracker_catch_up();
    }
    survey_threads();
    printf("]\n");
    fflush(stdout);
}
