// The scenarios of tests/rocm_sim/clients/hip_pace_client.c. Each ends by itself.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

typedef unsigned long long ns_t;
static const ns_t US = 1000, MS = 1000 * US;

__device__ ns_t now()
{
    ns_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__device__ void spin(ns_t duration)
{
    for (ns_t begin = now(); now() - begin < duration;)
        ;
}

extern "C" __global__ void noop()
{
}

extern "C" __global__ void gemm(ns_t duration)
{
    spin(duration);
}

extern "C" __global__ void ncclDevKernel_AllReduce(ns_t duration)
{
    spin(duration);
}

static void finish()
{
    if (cudaError_t error = cudaStreamSynchronize(0)) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

static void rank(ns_t compute_ms, ns_t collective_ms)
{
    gemm<<<1, 1>>>(compute_ms * MS);
    ncclDevKernel_AllReduce<<<1, 1>>>(collective_ms * MS);
    finish();
}

int main(int, char **argv)
{
    const size_t bytes = 8 << 20;
    const std::string name = argv[1];
    void *device, *pinned, *pageable = memset(malloc(bytes), 1, bytes);
    if (cudaMalloc(&device, bytes) || cudaMallocHost(&pinned, bytes))
        return 1;
    if (name == "stall") {
        for (int i = 0; i < 100; i++)
            rank(5, 5);
        if (strcmp(argv[2], "victim") == 0)
            rank(1, 10000);
        if (strcmp(argv[2], "silent") == 0)
            getchar();
        for (int i = 0; i < 2000 && strcmp(argv[2], "behind") == 0; i++) {
            gemm<<<1, 1>>>(5 * MS);
            finish();
        }
        return 0;
    }
    for (time_t end = time(nullptr) + 15; time(nullptr) < end; finish()) {
        if (name == "launches") {
            for (int i = 0; i < 1000; i++)
                noop<<<1, 1>>>();
        } else if (name == "item") {
            noop<<<1, 1>>>();
            cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost);
        } else if (name == "tiny") {
            for (int i = 0; i < 1000; i++)
                cudaMemcpyAsync(device, pinned, 256, cudaMemcpyHostToDevice);
            noop<<<1, 1>>>();
        } else if (name == "upload") {
            void *source = strcmp(argv[2], "pinned") == 0 ? pinned : pageable;
            cudaMemcpyAsync(device, source, atol(argv[3]) << 10, cudaMemcpyHostToDevice);
            gemm<<<1, 1>>>(100 * US);
        } else {
            rank(atol(argv[2]), atol(argv[3]));
        }
    }
    return 0;
}
