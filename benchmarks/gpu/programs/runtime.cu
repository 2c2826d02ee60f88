// Launches, copies and allocates through the CUDA runtime, on the default stream and another.
#include <cstdio>
#include <cstdlib>

#define OK(call)                                                                                   \
    if (int error = (call)) {                                                                      \
        fprintf(stderr, "%s gave %d\n", #call, error);                                             \
        exit(1);                                                                                   \
    }

const size_t BYTES = 1 << 20;

template <int N> __global__ void add(int *value)
{
    *value += N;
}

static void work_on(cudaStream_t stream)
{
    static char pageable[4096];
    int *device, *pinned, *ordered, *managed;
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaMallocManaged(&managed, 4096));
    OK(cudaMallocAsync(&ordered, BYTES, stream));
    void *arguments[] = {&device};
    for (int i = 0; i < 100; i++) {
        OK(cudaMemsetAsync(ordered, 0, 512, stream));
        OK(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyDefault, stream));
        add<1><<<1, 1, 0, stream>>>(device);
        OK(cudaLaunchCooperativeKernel((void *)add<2>, 1, 1, arguments, 0, stream));
        OK(cudaMemcpyAsync(ordered, device, 8192, cudaMemcpyDeviceToDevice, stream));
    }
    OK(cudaMemset(device, 0, 256));
    OK(cudaMemcpy(pageable, device, sizeof pageable, cudaMemcpyDefault));
    OK(cudaMemcpy2D(pageable, 64, device, 128, 32, 10, cudaMemcpyDeviceToHost));
    OK(cudaFreeAsync(ordered, stream));
    OK(cudaDeviceSynchronize());
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));
    OK(cudaFree(device));
}

static void replay_on(cudaStream_t stream)
{
    int *device, *pinned;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyDefault, stream));
    for (int i = 0; i < 10; i++)
        add<3><<<1, 1, 0, stream>>>(device);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    for (int i = 0; i < 100; i++)
        OK(cudaGraphLaunch(exec, i % 2 ? stream : nullptr));
    OK(cudaDeviceSynchronize());
}

int main()
{
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    work_on(nullptr);
    work_on(stream);
    replay_on(stream);
    OK(cudaGetLastError());
    puts("=\"done\"");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}
