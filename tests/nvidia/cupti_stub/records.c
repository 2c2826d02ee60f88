/* The records of the stub driver's work. A kernel's name can ask for a fault. */
#include "cupti_stub.h"

CUresult cuFuncGetName(const char **name, CUfunction function);

/* For tests to set: this many records from now on are dropped. */
EXPORT uint32_t stub_cupti_drops;

/* For tests to set: graphs act as those from before CUPTI was loaded do. */
EXPORT bool stub_cupti_older_graphs;

uint32_t id_of(const void *handle)
{
    return (uintptr_t)handle >> 4;
}

static uint8_t copy_kind(const CUDA_MEMCPY3D *copy)
{
    bool to_device = copy->dstDevice >> 52, from_device = copy->srcDevice >> 52;
    if (from_device)
        return to_device ? 8 : GT_CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    return to_device ? GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : GT_CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
}

struct launch {
    CUstream stream;
    uint32_t graph, correlation;
    struct open_record *records;
    uint64_t later_ns; /* The length of the nodes that run after the one in hand. */
};

#define PLACE(launch)                                                                              \
    .deviceId = (launch)->stream->context->ordinal, .streamId = id_of((launch)->stream),           \
    .graphId = (launch)->graph, .correlationId = (launch)->correlation

static union record describe(const struct launch *launch, const struct CUgraphNode_st *node)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel = &node->kernel;
    const char *name;
    bool is_copy = node->type == CU_GRAPH_NODE_TYPE_MEMCPY;
    if (launch->graph && stub_cupti_older_graphs &&
        (is_copy || node->type == CU_GRAPH_NODE_TYPE_MEMSET))
        return (union record){.kernel = {GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, PLACE(launch),
                                         .name = is_copy ? "memcpy32_post" : "memset32"}};
    uint64_t to = node->copy.dstDevice >> 52, from = node->copy.srcDevice >> 52;
    if (is_copy && to && from && to != from)
        return (union record){.peer_copy = {GT_CUPTI_ACTIVITY_KIND_MEMCPY2,
                                            GT_CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                            node->copy.WidthInBytes, PLACE(launch)}};
    if (is_copy)
        return (union record){.copy = {GT_CUPTI_ACTIVITY_KIND_MEMCPY, copy_kind(&node->copy),
                                       node->copy.WidthInBytes, PLACE(launch)}};
    if (node->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return (union record){
            .fill = {GT_CUPTI_ACTIVITY_KIND_MEMSET, node->duration_ns, PLACE(launch)}};
    if (node->type != CU_GRAPH_NODE_TYPE_KERNEL || !kernel->kern)
        return (union record){0};
    cuFuncGetName(&name, (CUfunction)kernel->kern);
    return (union record){.kernel = {GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, PLACE(launch),
                                     .gridX = kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ,
                                     kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ,
                                     .name = name}};
}

static void record_node(struct launch *launch, const struct CUgraphNode_st *node)
{
    if (node->child) {
        for (CUgraphNode inner = node->child->nodes; inner; inner = inner->next)
            record_node(launch, inner);
        return;
    }
    struct open_record open = {.duration_ns = node->duration_ns, .before_end_ns = launch->later_ns};
    launch->later_ns += node->duration_ns;
    union record record = describe(launch, node);
    if (!is_enabled(record.kind))
        return;
    if (gt_load(&stub_cupti_drops)) {
        gt_subtract(&stub_cupti_drops, 1);
    } else if ((open.record = new_record(&open.buffer))) {
        *open.record = record;
        open.next = launch->records;
        launch->records = memcpy(malloc(sizeof open), &open, sizeof open);
    }
}

static void *submitted(CUstream stream, const struct CUgraphNode_st *node)
{
    static uint32_t calls;
    struct launch launch = {stream, id_of(node->exec), ++calls};
    pthread_mutex_lock(&cupti_lock);
    record_node(&launch, node);
    pthread_mutex_unlock(&cupti_lock);
    return launch.records;
}

static void spoil(struct gt_cupti_kernel *kernel)
{
    if (strcmp(kernel->name, "zero") == 0)
        kernel->start = kernel->end = 0;
    else if (strcmp(kernel->name, "no start") == 0)
        kernel->start = 0;
    else if (strcmp(kernel->name, "backwards") == 0)
        kernel->end = kernel->start - 1;
    else if (strcmp(kernel->name, "marker") == 0)
        kernel->end = UINT64_C(1) << 63;
}

static void stamp(union record *record, uint64_t start, uint64_t end)
{
    if (record->kind == GT_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        record->kernel.start = start;
        record->kernel.end = end;
        spoil(&record->kernel);
    } else { /* Fills and peers' copies have them in the same places. */
        record->copy.start = start;
        record->copy.end = end;
    }
}

static void finished(void *ticket, uint64_t end_ns)
{
    pthread_mutex_lock(&cupti_lock);
    for (struct open_record *open = ticket, *next; open; open = next) {
        next = open->next;
        uint64_t end = end_ns - open->before_end_ns + clock_offset_ns();
        if (open->buffer->memory)
            stamp(open->record, end - open->duration_ns, end);
        close_record(open->buffer);
        free(open);
    }
    pthread_mutex_unlock(&cupti_lock);
}

const struct stub_observer recorder = {submitted, finished};
