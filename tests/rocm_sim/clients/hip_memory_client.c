/* Copies, fills and allocations through HIP. Each checks the bytes that it should have moved. */
#include <hip/hip_runtime_api.h>

#include "scenario.h"

enum {
    BYTES = 4 * MIB,
    PITCH = 1024,
};

static char *host, *first, *second;
static hipStream_t stream;

static void prepare(void)
{
    CHECK(hipHostMalloc((void **)&host, BYTES, 0));
    CHECK(hipMalloc((void **)&first, BYTES));
    CHECK(hipMalloc((void **)&second, BYTES));
    CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    /* The CPU can reach a simulated GPU's memory, which keeps these checks out of the counts. */
    write_pattern(first, BYTES, 1);
    write_pattern(host, BYTES, 2);
}

static void copy(char *to, const char *from, size_t bytes)
{
    to[bytes] = ~from[bytes];
    CHECK(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream));
    CHECK(hipStreamSynchronize(stream));
    REQUIRE(memcmp(to, from, bytes) == 0 && to[bytes] != from[bytes]);
}

static void require_filled(const char *memory, char value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        REQUIRE(memory[i] == value);
    REQUIRE(memory[bytes] != value);
}

static void linear(char **args)
{
    prepare();
    copy(second, first, 2 * MIB);
    copy(second + 1, first + 7, 100003);
    copy(second + 16, first + 32, 4099);
    copy(second, first + 64, 3);
    copy(second, host, 1000);
    copy(host, first, 2000);
}

static void fills(char **args)
{
    prepare();
    CHECK(hipMemsetAsync(second, 1, MIB, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second, 1, MIB);
    CHECK(hipMemsetAsync(second + 3, 2, 100002, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second + 3, 2, 100002);
    CHECK(hipMemsetD32Async(second, 0x03030303, 1001, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second, 3, 4004);
    CHECK(hipMemsetD16Async(second, 0x0404, 501, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second, 4, 1002);
}

static void copy_rows(size_t offset, size_t width, size_t rows)
{
    CHECK(hipMemcpy2DAsync(second + offset, PITCH, first, 2 * PITCH, width, rows,
                           hipMemcpyDeviceToDevice, stream));
    CHECK(hipStreamSynchronize(stream));
    for (size_t row = 0; row < rows; row++)
        REQUIRE(memcmp(second + offset + row * PITCH, first + row * 2 * PITCH, width) == 0);
}

static void boxes(char **args)
{
    prepare();
    copy_rows(0, 512, 30);
    copy_rows(4, 100, 20);
    copy_rows(1, 33, 10);
    hipMemcpy3DParms box = {
        .srcPtr = {first, PITCH, PITCH, 16},
        .dstPtr = {second, PITCH, PITCH, 16},
        .extent = {200, 9, 5},
        .kind = hipMemcpyDeviceToDevice,
    };
    CHECK(hipMemcpy3DAsync(&box, stream));
    CHECK(hipMemset2DAsync(second + MIB, PITCH, 5, 301, 7, stream));
    CHECK(hipMemset3DAsync((hipPitchedPtr){second + 2 * MIB, PITCH, 100, 6}, 6,
                           (hipExtent){100, 6, 3}, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second + MIB + 6 * PITCH, 5, 301);
    require_filled(second + 2 * MIB + 17 * PITCH, 6, 100);
}

/* With a pitch that DMA engines cannot follow, HIP makes a copy of each row, all with one signal.
 */
static void odd_rows(char **args)
{
    prepare();
    const size_t rows = atol(args[0]), width = 33, pitch = 35;
    REQUIRE(rows * pitch < BYTES);
    char *back;
    CHECK(hipHostMalloc((void **)&back, BYTES, 0));
    CHECK(hipMemcpy2DAsync(second, pitch, host, pitch, width, rows, hipMemcpyDefault, stream));
    CHECK(hipMemcpy2DAsync(back, pitch, second, pitch, width, rows, hipMemcpyDefault, stream));
    CHECK(hipStreamSynchronize(stream));
    for (size_t row = 0; row < rows; row++)
        REQUIRE(memcmp(back + row * pitch, host + row * pitch, width) == 0);
}

static void own_pages(char **args)
{
    prepare();
    char *pageable = malloc(BYTES), *registered = malloc(BYTES);
    CHECK(hipHostRegister(registered, BYTES, hipHostRegisterDefault));
    for (size_t bytes = 3000; bytes < BYTES; bytes *= 30) {
        copy(pageable, first, bytes);
        copy(second, pageable, bytes);
        copy(registered, first, bytes);
        copy(second, registered, bytes);
    }
    CHECK(hipHostUnregister(registered));
}

static void graph(char **args)
{
    prepare();
    hipGraph_t captured;
    hipGraphExec_t replay;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    CHECK(hipMemsetAsync(first, 7, 65536, stream));
    CHECK(hipMemcpyAsync(second, first, 50000, hipMemcpyDeviceToDevice, stream));
    CHECK(hipStreamEndCapture(stream, &captured));
    CHECK(hipGraphInstantiate(&replay, captured, NULL, NULL, 0));
    for (int i = 0; i < 5; i++)
        CHECK(hipGraphLaunch(replay, stream));
    CHECK(hipStreamSynchronize(stream));
    require_filled(second, 7, 50000);
}

static void peer(char **args)
{
    prepare();
    char *other;
    CHECK(hipDeviceEnablePeerAccess(1, 0));
    CHECK(hipSetDevice(1));
    CHECK(hipDeviceEnablePeerAccess(0, 0));
    CHECK(hipMalloc((void **)&other, BYTES));
    CHECK(hipSetDevice(0));
    /* Rectangles go by kernel whatever their size. */
    CHECK(
        hipMemcpy2DAsync(other, PITCH, first, 2 * PITCH, 512, 30, hipMemcpyDeviceToDevice, stream));
    copy(other, first, 5000);
    copy(second, other, 3000);
}

static void virtual_memory(char **args)
{
    prepare();
    const size_t bytes = 6 * MIB;
    /* hipMemAllocationProp as of HIP 6, which is newer than Debian 12's header. */
    struct {
        hipMemAllocationType type;
        hipMemAllocationHandleType handle_type;
        hipMemLocation location;
        uint64_t unused[2];
    } properties = {.type = hipMemAllocationTypePinned, .location = {hipMemLocationTypeDevice, 0}};
    hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t handle;
    void *address;
    CHECK(hipMemAddressReserve(&address, bytes, 0, NULL, 0));
    CHECK(hipMemCreate(&handle, bytes, (void *)&properties, 0));
    CHECK(hipMemMap(address, bytes, 0, handle, 0));
    CHECK(hipMemSetAccess(address, bytes, &access, 1));
    CHECK(hipMemcpyAsync(address, first, MIB, hipMemcpyDeviceToDevice, stream));
    CHECK(hipMemcpyAsync(second, address, MIB, hipMemcpyDeviceToDevice, stream));
    CHECK(hipStreamSynchronize(stream));
    REQUIRE(memcmp(first, second, MIB) == 0);
    CHECK(hipMemUnmap(address, bytes));
    CHECK(hipMemRelease(handle));
}

static void managed(char **args)
{
    void *memory;
    CHECK(hipMallocManaged(&memory, 6 * MIB, hipMemAttachGlobal));
    CHECK(hipFree(memory));
}

static uint64_t wall_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

static void chain(char **args)
{
    prepare();
    const char *from = strcmp(args[0], "host") == 0 ? host : first;
    size_t bytes = atol(args[1]), count = atol(args[2]);
    REQUIRE(bytes < BYTES && count > 0);
    hipEvent_t start, end;
    CHECK(hipEventCreate(&start));
    CHECK(hipEventCreate(&end));
    copy(second, from, bytes);

    uint64_t began_ns = wall_ns(), cpu_ns = thread_cpu_ns();
    CHECK(hipEventRecord(start, stream));
    for (size_t i = 0; i < count; i++)
        CHECK(hipMemcpyAsync(second, from, bytes, hipMemcpyDefault, stream));
    cpu_ns = thread_cpu_ns() - cpu_ns;
    CHECK(hipEventRecord(end, stream));
    CHECK(hipEventSynchronize(end));
    float ms;
    CHECK(hipEventElapsedTime(&ms, start, end));
    printf("{\"elapsed_ns\":%.0f,\"wall_ns\":%lu,\"cpu_ns_each\":%lu}\n", ms * 1e6,
           wall_ns() - began_ns, cpu_ns / count);
}

static const struct scenario scenarios[] = {
    {"linear", linear, 0, "copies within a GPU, aligned and not, and small ones to and from it"},
    {"fills", fills, 0, "memsets of 1, 2 and 4 bytes a value, aligned and not"},
    {"boxes", boxes, 0, "copies and memsets in two and three dimensions"},
    {"rows", odd_rows, 1, "COUNT: that many rows of 33 bytes, to a GPU and back"},
    {"own-pages", own_pages, 0, "copies to and from pageable memory and registered memory"},
    {"graph", graph, 0, "five replays of a memset and a copy"},
    {"peer", peer, 0, "small copies between two GPUs"},
    {"virtual", virtual_memory, 0, "map 6 MiB, copy to it and from it, unmap and release it"},
    {"managed", managed, 0, "allocate and free 6 MiB of managed memory"},
    {"chain", chain, 3, "host|device BYTES COUNT: copies in a row, with their time and CPU cost"},
    {0},
};

int main(int argc, char **argv)
{
    choose_scenario(scenarios, argc, argv)->run(argv + 2);
    return 0;
}
