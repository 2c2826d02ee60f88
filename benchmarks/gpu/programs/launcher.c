/* Launches an empty kernel, one at a time or, given an argument, in graphs of that many.
 *
 * Each line of input is "[N]". It launches N kernels, and answers with the device's free bytes. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static const char PTX[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry nothing() { ret; }\n";

/* Every argument of these calls is an integer or a pointer, so one type serves for them all. */
typedef int call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                 uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define CALL(name, ...)                                                                            \
    do {                                                                                           \
        static call *function;                                                                     \
        function = function ?: (call *)dlsym(driver, name);                                        \
        uintptr_t a[11] = {__VA_ARGS__};                                                           \
        check(name, function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]));  \
    } while (0)
#define AT(variable) ((uintptr_t)&(variable))

static void *driver;
static uintptr_t kernel, stream, replay;

static void check(const char *name, int error)
{
    if (error) {
        fprintf(stderr, "%s gave %d\n", name, error);
        exit(1);
    }
}

static void launch(long count)
{
    while (count-- > 0)
        CALL("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, stream);
}

static void prepare(long nodes)
{
    uintptr_t context, module, graph;
    CALL("cuInit", 0);
    CALL("cuDevicePrimaryCtxRetain", AT(context), 0);
    CALL("cuCtxPushCurrent_v2", context);
    CALL("cuModuleLoadData", AT(module), AT(PTX));
    CALL("cuModuleGetFunction", AT(kernel), module, AT("nothing"));
    CALL("cuStreamCreate", AT(stream), 1);
    if (!nodes)
        return;
    CALL("cuStreamBeginCapture_v2", stream, 0);
    launch(nodes);
    CALL("cuStreamEndCapture", stream, AT(graph));
    CALL("cuGraphInstantiateWithFlags", AT(replay), graph, 0);
}

int main(int argc, char **argv)
{
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW))) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    long nodes = argc > 1 ? atol(argv[1]) : 0, count;
    prepare(nodes);
    while (scanf(" [%ld]", &count) == 1) {
        for (; nodes && count >= nodes; count -= nodes)
            CALL("cuGraphLaunch", replay, stream);
        launch(count);
        size_t free_bytes, total_bytes;
        CALL("cuStreamSynchronize", stream);
        CALL("cuMemGetInfo_v2", AT(free_bytes), AT(total_bytes));
        printf("=%zu\n", free_bytes);
        fflush(stdout);
    }
}
