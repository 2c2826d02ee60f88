// Known work for a real AMD GPU. Prints what it saw itself, as one JSON object.
// With an argument, it then launches kernels until its standard input closes.
#include <poll.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <hip/hip_runtime.h>

#define CHECK(call)                                                                                \
    if (hipError_t error = (call)) {                                                               \
        fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(error));                              \
        exit(1);                                                                                   \
    }

constexpr uint64_t US = 1000, MS = 1000 * US;
constexpr size_t MIB = 1 << 20;
constexpr int THREADS = 128;

__device__ void spin(uint64_t ns, uint64_t clock_khz)
{
#ifdef __HIP_DEVICE_COMPILE__ // Some headers hide this clock from the host's pass.
    for (uint64_t start = wall_clock64(); wall_clock64() - start < ns * clock_khz / MS;) {
    }
#endif
}

// The simulator keeps a kernel of such a name busy for its first argument.
template <int Kind> __global__ void sim_busy(uint64_t ns, uint64_t clock_khz)
{
    spin(ns, clock_khz);
}

static int clock_khz;

// Each kind has its own number of blocks, so that a reading that mixes two will show.
template <int Kind> void launch(uint64_t ns, hipStream_t stream)
{
    sim_busy<Kind><<<Kind, THREADS, 0, stream>>>(ns, clock_khz);
    CHECK(hipGetLastError());
}

static float time_a_long_kernel(hipStream_t stream)
{
    hipEvent_t start, end;
    float elapsed_ms;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&end));
    launch<5>(50 * MS, stream); // Keeps the GPU busy while the next is submitted.
    CHECK(hipEventRecord(start, stream));
    launch<7>(50 * MS, stream);
    CHECK(hipEventRecord(end, stream));
    CHECK(hipEventSynchronize(end));
    CHECK(hipEventElapsedTime(&elapsed_ms, start, end));
    return elapsed_ms;
}

static bool copy_there_and_back(hipStream_t stream)
{
    uint8_t *pinned, *device;
    CHECK(hipHostMalloc(&pinned, 16 * MIB));
    CHECK(hipMalloc(&device, 8 * MIB));
    for (size_t i = 0; i < 8 * MIB; i++)
        pinned[i] = i % 251;
    CHECK(hipMemcpyAsync(device, pinned, 8 * MIB, hipMemcpyHostToDevice, stream));
    CHECK(hipMemcpyAsync(pinned + 8 * MIB, device, 4 * MIB, hipMemcpyDeviceToHost, stream));
    CHECK(hipStreamSynchronize(stream));
    return memcmp(pinned, pinned + 8 * MIB, 4 * MIB) == 0;
}

int main(int argc, char **)
{
    int wave_size;
    hipStream_t streams[2];
    CHECK(hipDeviceGetAttribute(&clock_khz, hipDeviceAttributeWallClockRate, 0));
    CHECK(hipDeviceGetAttribute(&wave_size, hipDeviceAttributeWarpSize, 0));
    for (hipStream_t &stream : streams)
        CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));

    float elapsed_ms = time_a_long_kernel(streams[0]);
    bool copied = copy_there_and_back(streams[0]);
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 10; i++) {
            launch<11>(200 * US, streams[0]);
            launch<13>(200 * US, streams[1]);
        }
        CHECK(hipDeviceSynchronize());
    }
    printf("{\"elapsed_ns\":%.0f,\"copied\":%d,\"waves_per_block\":%d}\n", elapsed_ms * MS, copied,
           THREADS / wave_size);

    for (pollfd input = {0, POLLIN, 0}; argc > 1 && poll(&input, 1, 10) == 0;) {
        launch<4096>(10 * US, streams[0]); // Enough to reach every compute unit.
        CHECK(hipStreamSynchronize(streams[0]));
        fflush(stdout);
    }
}
