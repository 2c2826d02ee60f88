// Prints a line, then does what each line of its input says: a word, a stream and milliseconds.
#include <cstdio>
#include <cstring>

#include <unistd.h>

extern "C" __global__ void spin(long long ms)
{
    long long start, now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    while (now - start < ms * 1000000);
}

extern "C" __global__ void node()
{
}

static void CUDART_CB nap(void *ms)
{
    usleep(1000 * (size_t)ms);
}

int main()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    spin<<<1, 1, 0, streams[0]>>>(0);
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    node<<<1, 1, 0, streams[0]>>>();
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiateWithFlags(&exec, graph, 0);
    cudaGraphLaunch(exec, streams[0]);
    cudaDeviceSynchronize();

    char word[16];
    size_t stream, ms;
    while (puts("ready"), fflush(stdout), scanf("%15s %zu %zu", word, &stream, &ms) == 3) {
        if (strcmp(word, "spin") == 0)
            spin<<<1, 1, 0, streams[stream]>>>(ms);
        else if (strcmp(word, "graph") == 0)
            cudaGraphLaunch(exec, streams[stream]);
        else if (strcmp(word, "nap") == 0)
            cudaLaunchHostFunc(streams[stream], nap, (void *)ms);
        else
            cudaStreamSynchronize(streams[stream]);
    }
    cudaDeviceSynchronize();
    return cudaGetLastError();
}
