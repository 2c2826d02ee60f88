/* Usage: train SECONDS PERCENT
 *
 * Uploads 1 MiB, then launches ten sim_busy_gemm a second, which keep the GPU that busy. SIGTERM
 * cuts that short, and leaves two seconds of work: twenty sim_busy_softmax. It prints "started",
 * and at the end its launches as JSON. */
#include <errno.h>
#include <signal.h>

#include <hip/hip_runtime_api.h>

#include "scenario.h"

#define STEP_NS (100 * MS)
#define LAST_STEPS 20

static volatile sig_atomic_t stopping;
static hipModule_t module;
static uint64_t next_step_ns;

static void stop(int signal_number)
{
    (void)signal_number;
    stopping = 1;
}

/* It sleeps before it waits for the GPU, since HIP waits by spinning. */
static void step(const char *name, uint64_t duration_ns)
{
    hipFunction_t kernel;
    CHECK(hipModuleGetFunction(&kernel, module, name));
    void *arguments[] = {&duration_ns};
    CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, NULL, arguments, NULL));

    next_step_ns += STEP_NS;
    struct timespec until = {next_step_ns / (1000 * MS), next_step_ns % (1000 * MS)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
    CHECK(hipDeviceSynchronize());
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: train SECONDS PERCENT");
    long steps = 10 * atol(argv[1]), gemms = 0, softmaxes = 0;
    uint64_t busy_ns = STEP_NS * atol(argv[2]) / 100;
    signal(SIGTERM, stop);
    setlinebuf(stdout);

    void *pinned, *device;
    CHECK(hipModuleLoad(&module, "/opt/sim/kernels.hsaco"));
    CHECK(hipHostMalloc(&pinned, MIB, 0));
    CHECK(hipMalloc(&device, MIB));
    CHECK(hipMemcpy(device, pinned, MIB, hipMemcpyHostToDevice));
    puts("started");

    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    next_step_ns = now.tv_sec * 1000 * MS + now.tv_nsec;
    for (; gemms < steps && !stopping; gemms++)
        step("sim_busy_gemm", busy_ns);
    for (; gemms < steps && softmaxes < LAST_STEPS; softmaxes++)
        step("sim_busy_softmax", busy_ns);
    printf("{\"sim_busy_gemm\": %ld, \"sim_busy_softmax\": %ld}\n", gemms, softmaxes);
    return 0;
}
