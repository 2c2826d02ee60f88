// Gets into the trouble that its argument names. No kernel lasts more than six seconds.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include <unistd.h>

#define CHECK(call)                                                                                \
    if (cudaError_t error = (call))                                                                \
    printf("%s gave %d\n", #call, error), fflush(stdout), _exit(1)

extern "C" __global__ void spin(const volatile long long *ms)
{
    long long start, now, ns = *ms * 1000000;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    while (now - start < ns);
}

extern "C" __global__ void scatter(int *to)
{
    *to = 1;
}

// Short captures with gaps between them, of the very stream that is being probed.
static void keep_capturing(cudaStream_t stream, long long *ms)
{
    for (int i = 0; i < 250; i++) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        spin<<<1, 1, 0, stream>>>(ms);
        usleep(10000);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphDestroy(graph));
        usleep(10000);
    }
}

int main(int, char **arguments)
{
    std::string trouble = arguments[1];
    long long *ms;
    CHECK(cudaMallocHost(&ms, 2 * sizeof *ms));
    ms[0] = ms[1] = 0;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    spin<<<1, 1, 0, stream>>>(ms);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    auto launch = [&](long long *duration) {
        if (trouble == "graph")
            cudaGraphLaunch(exec, stream);
        else
            spin<<<1, 1, 0, stream>>>(duration);
    };

    // So many that the next is not timed.
    for (int i = 0; i < (trouble == "fault" ? 1 : 5000); i++)
        launch(ms);
    if (trouble == "capture" || trouble == "idle")
        for (int i = 0; i < 2000; i++)
            spin<<<1, 1>>>(ms + 1);
    if (trouble != "idle")
        CHECK(cudaDeviceSynchronize());
    if (trouble == "fault") {
        scatter<<<1, 1, 0, stream>>>((int *)8);
        printf("%d\n", cudaDeviceSynchronize());
        return 0;
    }
    if (trouble == "capture")
        spin<<<1, 1>>>(ms + 1);
    if (trouble != "idle") {
        *ms = 6000;
        launch(ms);
    }
    if (trouble == "full") // The last of these blocks in the driver.
        for (int i = 0; i < 3000; i++)
            launch(ms + 1);
    if (trouble == "capture")
        std::thread(keep_capturing, stream, ms).join();
    getchar();
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}
