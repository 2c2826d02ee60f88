// Calls each of the driver's rarer entry points, and prints as JSON what it did. A call that this
// driver refuses is named on standard error, and left out of the totals.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <map>
#include <string>

extern "C" __global__ void oldest()
{
}
extern "C" __global__ void everywhere()
{
}
extern "C" __global__ void before_edit()
{
}
extern "C" __global__ void after_edit()
{
}
extern "C" __global__ void switched()
{
}

static std::map<std::string, long> did;
static CUcontext context;
static CUstream stream;
static CUdeviceptr device;
static char *pinned;

static bool worked(int result, const char *call)
{
    if (result)
        fprintf(stderr, "%s gave %d\n", call, result);
    return !result;
}

#define TRY(...) worked(__VA_ARGS__, #__VA_ARGS__)

static void count(bool worked, const std::string &what, long bytes = 0)
{
    did[what] += worked;
    if (worked && bytes)
        did[what + " bytes"] += bytes;
}

static CUfunction function_of(void (*kernel)())
{
    CUfunction function = nullptr;
    TRY(cudaGetFuncBySymbol(&function, (const void *)kernel));
    return function;
}

static void fills()
{
    count(TRY(cuMemsetD8(device, 1, 100)), "fill", 100);
    count(TRY(cuMemsetD16(device, 1, 100)), "fill", 200);
    count(TRY(cuMemsetD32(device, 1, 100)), "fill", 400);
    count(TRY(cuMemsetD2D8(device, 512, 1, 100, 3)), "fill", 300);
    count(TRY(cuMemsetD2D16(device, 512, 1, 100, 3)), "fill", 600);
    count(TRY(cuMemsetD2D32(device, 512, 1, 100, 3)), "fill", 1200);
    for (CUstream on : {stream, (CUstream) nullptr}) {
        count(TRY(cuMemsetD8Async(device, 1, 100, on)), "fill", 100);
        count(TRY(cuMemsetD16Async(device, 1, 100, on)), "fill", 200);
        count(TRY(cuMemsetD32Async(device, 1, 100, on)), "fill", 400);
        count(TRY(cuMemsetD2D8Async(device, 512, 1, 100, 3, on)), "fill", 300);
        count(TRY(cuMemsetD2D16Async(device, 512, 1, 100, 3, on)), "fill", 600);
        count(TRY(cuMemsetD2D32Async(device, 512, 1, 100, 3, on)), "fill", 1200);
    }
    count(TRY(cudaMemset((void *)device, 1, 1000)), "fill", 1000);
    count(TRY(cudaMemsetAsync((void *)device, 1, 1000)), "fill", 1000);
    count(TRY(cudaMemset2D((void *)device, 512, 1, 100, 3)), "fill", 300);
    count(TRY(cuMemsetD8((CUdeviceptr)pinned, 1, 77)), "fill", 77);
}

static void batched_copies(CUarray floats)
{
    CUDA_MEMCPY3D_BATCH_OP boxes[2] = {};
    for (auto &box : boxes) {
        box.src.type = box.dst.type = CU_MEMCPY_OPERAND_TYPE_POINTER;
        box.src.op.ptr.ptr = (CUdeviceptr)pinned;
        box.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    }
    boxes[0].dst.op.ptr.ptr = device;
    boxes[0].extent = {5, 3, 2};
    boxes[1].dst.type = CU_MEMCPY_OPERAND_TYPE_ARRAY;
    boxes[1].dst.op.array.array = floats;
    boxes[1].extent = {16, 1, 1};
#if CUDA_VERSION >= 13000
    bool copied = TRY(cuMemcpy3DBatchAsync(2, boxes, 0, stream));
#else
    size_t failed;
    bool copied = TRY(cuMemcpy3DBatchAsync(2, boxes, &failed, 0, stream));
#endif
    count(copied, "host_to_device", 30);
    count(copied, "host_to_device", 64);
}

static void arrays()
{
    CUarray row, volume;
    CUmipmappedArray pyramid;
    CUDA_ARRAY_DESCRIPTOR flat = {1024, 0, CU_AD_FORMAT_FLOAT, 1};
    CUDA_ARRAY3D_DESCRIPTOR deep = {64, 32, 4, CU_AD_FORMAT_HALF, 2, 0};
    count(TRY(cuArrayCreate(&row, &flat)), "allocation", 4096);
    count(TRY(cuArray3DCreate(&volume, &deep)), "allocation", 32768);
    count(TRY(cuMipmappedArrayCreate(&pyramid, &deep, 2)), "allocation", 32768 + 4096);

    count(TRY(cuMemcpyHtoA(row, 16, pinned, 64)), "host_to_device", 64);
    count(TRY(cuMemcpyHtoAAsync(row, 16, pinned, 128, stream)), "host_to_device", 128);
    count(TRY(cuMemcpyAtoH(pinned, row, 16, 32)), "device_to_host", 32);
    count(TRY(cuMemcpyAtoHAsync(pinned, row, 16, 256, stream)), "device_to_host", 256);
    count(TRY(cuMemcpyDtoA(row, 16, device, 16)), "device_to_device", 16);
    count(TRY(cuMemcpyAtoD(device, row, 16, 512)), "device_to_device", 512);
    count(TRY(cuMemcpyAtoA(row, 0, row, 2048, 1024)), "device_to_device", 1024);
    batched_copies(row);

    TRY(cuCtxSynchronize());
    count(TRY(cuArrayDestroy(row)), "free");
    count(TRY(cuArrayDestroy(volume)), "free");
    count(TRY(cuMipmappedArrayDestroy(pyramid)), "free");
}

static void old_launches()
{
    CUfunction function = function_of(oldest);
    TRY(cuFuncSetBlockShape(function, 32, 1, 1));
    TRY(cuParamSetSize(function, 0));
    count(TRY(cuLaunch(function)), "oldest");
    count(TRY(cuLaunchGrid(function, 2, 3)), "oldest");
    count(TRY(cuLaunchGridAsync(function, 2, 3, stream)), "oldest");
    CUDA_LAUNCH_PARAMS part = {function_of(everywhere), 1, 1, 1, 32, 1, 1, 0, stream};
    count(TRY(cuLaunchCooperativeKernelMultiDevice(&part, 1, 0)), "everywhere");
}

static void edited_graph()
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode edited, optional, filler;
    CUDA_KERNEL_NODE_PARAMS kernel = {function_of(before_edit), 1, 1, 1, 32, 1, 1};
    CUDA_MEMSET_NODE_PARAMS fill = {device, 0, 1, 4, 10, 1};
    TRY(cuGraphCreate(&graph, 0));
    TRY(cuGraphAddKernelNode(&edited, graph, nullptr, 0, &kernel));
    kernel.func = function_of(switched);
    TRY(cuGraphAddKernelNode(&optional, graph, &edited, 1, &kernel));
    TRY(cuGraphAddMemsetNode(&filler, graph, &optional, 1, &fill, context));
    TRY(cuGraphInstantiate(&exec, graph, 0));
    auto run = [&](const char *first, bool enabled, long bytes) {
        bool ran = TRY(cuGraphLaunch(exec, stream));
        count(ran, first);
        count(ran && enabled, "switched");
        count(ran, "fill", bytes);
    };
    run("before_edit", true, 40);

    kernel.func = function_of(after_edit);
    fill.width = 20;
    TRY(cuGraphExecKernelNodeSetParams(exec, edited, &kernel));
    TRY(cuGraphExecMemsetNodeSetParams(exec, filler, &fill, context));
    TRY(cuGraphNodeSetEnabled(exec, optional, 0));
    run("after_edit", false, 80);

    cudaKernelNodeParams by_runtime = {(void *)before_edit, 1, 32};
    TRY(cudaGraphExecKernelNodeSetParams(exec, edited, &by_runtime));
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_MEMSET};
    any.memset = {device, 0, 1, 4, 30, 1, context};
    TRY(cuGraphExecNodeSetParams(exec, filler, &any));
    TRY(cuGraphNodeSetEnabled(exec, optional, 1));
    run("before_edit", true, 120);
}

int main()
{
    TRY(cudaSetDevice(0));
    TRY(cuCtxGetCurrent(&context));
    TRY(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    TRY(cuMemAllocHost((void **)&pinned, 1 << 16));
    count(TRY(cuMemAlloc(&device, 1 << 16)), "allocation", 1 << 16);
    fills();
    arrays();
    old_launches();
    edited_graph();
    bool finished = TRY(cuCtxSynchronize());
    const char *separator = "{";
    for (auto &[what, total] : did) {
        printf("%s\"%s\": %ld", separator, what.c_str(), total);
        separator = ", ";
    }
    puts("}");
    return !finished;
}
