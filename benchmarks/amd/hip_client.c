/* Launches kernels through HIP, on request. */
#include <hip/hip_runtime_api.h>

#include "scenario.h"
#include "turns.h"

static hipFunction_t noop;
static hipStream_t stream;

static void launch_burst(void)
{
    uint64_t unused = 0;
    void *arguments[] = {&unused};
    for (int i = 0; i < BURST; i++)
        CHECK(hipModuleLaunchKernel(noop, 16, 4, 1, 64, 2, 1, 0, stream, arguments, NULL));
}

static void wait_for_stream(void)
{
    CHECK(hipStreamSynchronize(stream));
}

int main(void)
{
    hipModule_t module;
    CHECK(hipModuleLoad(&module, KERNELS));
    CHECK(hipModuleGetFunction(&noop, module, "noop"));
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    for (long duration_ms; scanf(" bursts %ld", &duration_ms) == 1;)
        measure_cost(duration_ms, launch_burst, wait_for_stream);
    return 0;
}
