/* Programs that keep their GPU waiting, and healthy ones that resemble them. Each repeats a step
 * until its standard input ends. */
#include <poll.h>

#include <hip/hip_runtime_api.h>

#include "scenario.h"

#define US 1000ul
#define BUFFER_BYTES (160 * MIB)

static hipModule_t module;
static hipStream_t stream;
static char *device, *pinned, *pageable;

static void launch(const char *name, uint64_t duration_ns, int times)
{
    hipFunction_t kernel;
    CHECK(hipModuleGetFunction(&kernel, module, name));
    void *arguments[] = {&duration_ns};
    for (int i = 0; i < times; i++)
        CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, stream, arguments, NULL));
}

static void healthy(char **args)
{
    CHECK(hipMemcpyAsync(device, pageable, KIB, hipMemcpyHostToDevice, stream));
    launch("sim_busy_gemm", 50 * MS, 4);
    CHECK(hipMemcpyAsync(pinned, device, 4, hipMemcpyDeviceToHost, stream));
}

static void launches(char **args)
{
    launch("noop", 0, 1000);
}

static void item(char **args)
{
    launch("noop", 0, 1);
    CHECK(hipMemcpyAsync(pinned, device, 4, hipMemcpyDeviceToHost, stream));
}

static void tiny(char **args)
{
    for (int i = 0; i < 200; i++)
        CHECK(hipMemcpyAsync(device + i * 256, pinned, 256, hipMemcpyHostToDevice, stream));
    launch("noop", 0, 1);
}

static void upload(char **args)
{
    char *source = strcmp(args[0], "pinned") == 0 ? pinned : pageable;
    CHECK(hipMemcpyAsync(device, source, atol(args[1]) * KIB, hipMemcpyHostToDevice, stream));
    launch("sim_busy_gemm", 100 * US, 1);
}

static void rank(char **args)
{
    launch("sim_busy_gemm", atol(args[0]) * MS, 1);
    launch("ncclDevKernel_sim_busy", atol(args[1]) * MS, 1);
}

static void stall(char **args)
{
    for (int i = 0; i < 100; i++) {
        rank((char *[]){"5", "5"});
        CHECK(hipStreamSynchronize(stream));
    }
    if (strcmp(args[0], "died") == 0)
        exit(1);
    if (strcmp(args[0], "silent") == 0)
        getchar();
    if (strcmp(args[0], "victim") == 0)
        launch("ncclDevKernel_sim_busy", 60000 * MS, 1);
    for (int i = 0; i < 12000 && strcmp(args[0], "behind") == 0; i++) {
        launch("sim_busy_gemm", 5 * MS, 1);
        CHECK(hipStreamSynchronize(stream));
    }
}

static const struct scenario scenarios[] = {
    {"healthy", healthy, 0, "long kernels, with a small copy each way and a wait"},
    {"launches", launches, 0, "many kernels that do nothing"},
    {"item", item, 0, "reads a number back after each kernel"},
    {"tiny", tiny, 0, "uploads its input in small pieces"},
    {"upload", upload, 2, "pinned|pageable KIB: uploads its input whole"},
    {"rank", rank, 2, "COMPUTE_MS COLLECTIVE_MS"},
    {"stall", stall, 1, "victim|silent|behind|died: what this rank does after 100 steps"},
    {0},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = choose_scenario(scenarios, argc, argv);
    CHECK(hipModuleLoad(&module, KERNELS));
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK(hipMalloc((void **)&device, BUFFER_BYTES));
    CHECK(hipHostMalloc((void **)&pinned, BUFFER_BYTES, 0));
    REQUIRE(pageable = calloc(1, BUFFER_BYTES));
    do {
        scenario->run(argv + 2);
        CHECK(hipStreamSynchronize(stream));
    } while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0);
    return 0;
}
