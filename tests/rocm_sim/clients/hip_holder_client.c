/* Takes and gives back memory as standard input says, and answers each line with HIP's status.
 * tests/support/holder.py has the commands. */
#include <hip/hip_runtime_api.h>

#include "scenario.h"

static void *blocks[256];
static size_t block_count;

static hipError_t launch(uint64_t count, uint64_t duration_ns)
{
    static hipFunction_t kernel;
    if (!kernel) {
        hipModule_t module;
        CHECK(hipModuleLoad(&module, KERNELS));
        CHECK(hipModuleGetFunction(&kernel, module, "sim_busy_gemm"));
    }
    void *arguments[] = {&duration_ns};
    while (count--)
        CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, NULL, arguments, NULL));
    return hipSuccess;
}

static hipError_t obey(const char *command, uint64_t number)
{
    if (strcmp(command, "allocate") == 0) {
        REQUIRE(block_count < sizeof blocks / sizeof *blocks);
        hipError_t status = hipMalloc(&blocks[block_count], number);
        block_count += status == hipSuccess;
        return status;
    }
    if (strcmp(command, "free") == 0) {
        while (number-- && block_count)
            CHECK(hipFree(blocks[--block_count]));
        return hipSuccess;
    }
    if (strcmp(command, "spin") == 0)
        return launch(1, number);
    REQUIRE(strcmp(command, "launch") == 0);
    launch(number, 1000);
    return hipDeviceSynchronize();
}

int main(void)
{
    char command[16];
    uint64_t number;
    while (scanf("%15s %lu", command, &number) == 2) {
        printf("%d\n", obey(command, number));
        fflush(stdout);
    }
    return 0;
}
