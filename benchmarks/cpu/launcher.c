/* Launches kernels that do nothing on the stub driver, a burst for each line of input:
 *
 *     THREADS KERNELS SHARING LAUNCHES_EACH
 *
 * and prints the nanoseconds of processor time that a launch took. One thread uses the default
 * stream, as PyTorch does. Several have a stream each, and kernels of their own unless SHARING.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base.h"
#include "cuda/abi.h"

enum {
    MAX_THREADS = 2,
    MAX_KERNELS = 300,
};

static void *driver;
static CUcontext context;
static CUfunction kernels[MAX_THREADS][MAX_KERNELS];
static CUstream streams[MAX_THREADS];
static int threads, kernel_count, sharing, launches_each, ready;
static uint64_t spent_ns;

#define CALL(name, ...)                                                                            \
    if (((CUresult (*)())dlsym(driver, #name))(__VA_ARGS__) != CUDA_SUCCESS)                       \
    abort()

static uint64_t thread_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * GT_SECOND + now.tv_nsec;
}

static void *burst(void *argument)
{
    intptr_t index = (intptr_t)argument;
    CUresult (*launch)(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                       unsigned, CUstream, void **, void **) = dlsym(driver, "cuLaunchKernel");
    const CUfunction *own = kernels[sharing ? 0 : index];
    CUstream stream = threads > 1 ? streams[index] : NULL;
    CALL(cuCtxPushCurrent_v2, context);
    gt_add(&ready, 1);
    while (gt_load(&ready) < threads)
        continue;
    uint64_t begin_ns = thread_time_ns();
    for (int done = 0; done < launches_each; done += kernel_count)
        for (int i = 0; i < kernel_count; i++)
            launch(own[i], 132, 1, 1, 256, 1, 1, 0, stream, NULL, NULL);
    gt_add(&spent_ns, thread_time_ns() - begin_ns);
    return NULL;
}

static void set_up(void)
{
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW)))
        abort();
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxPushCurrent_v2, context);
    for (int thread = 0; thread < MAX_THREADS; thread++) {
        CALL(cuStreamCreate, &streams[thread], 0);
        for (int i = 0; i < MAX_KERNELS; i++) {
            char name[32];
            CUmodule module;
            snprintf(name, sizeof name, "kernel_%d_%d", thread, i);
            CALL(cuModuleLoadData, &module, "0 idle");
            CALL(cuModuleGetFunction, &kernels[thread][i], module, name);
        }
    }
}

int main(void)
{
    set_up();
    while (scanf("%d %d %d %d", &threads, &kernel_count, &sharing, &launches_each) == 4) {
        pthread_t workers[MAX_THREADS];
        ready = spent_ns = 0;
        for (intptr_t i = 0; i < threads; i++)
            pthread_create(&workers[i], NULL, burst, (void *)i);
        for (int i = 0; i < threads; i++)
            pthread_join(workers[i], NULL);
        printf("%f\n", (double)spent_ns / threads / launches_each);
        fflush(stdout);
    }
    return 0;
}
