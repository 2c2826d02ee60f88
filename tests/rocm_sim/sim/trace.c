/* A GPU's thread tracer. Between a start and a stop, it writes a line of text for each marker and
 * each kernel, whichever queue that is on, and then padding in proportion to the kernel's time. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "profiler.h"

enum {
    NS_PER_BYTE = 10,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local uint64_t kernel_began_ns;

static struct tracer {
    bool on;
    uint64_t address, engine_bytes;
    struct pm4_trace_status status[PM4_TRACE_ENGINES];
} tracers[MAX_GPUS];

/* Aborts if the buffer has been freed. Without `text`, the bytes differ from engine to engine. */
static void emit(struct tracer *tracer, const char *text, uint64_t bytes)
{
    for (unsigned engine = 0; tracer->on && engine < PM4_TRACE_ENGINES; engine++) {
        struct pm4_trace_status *status = &tracer->status[engine];
        uint64_t room = tracer->engine_bytes - status->bytes;
        char *to = memory_at(tracer->address + engine * tracer->engine_bytes, tracer->engine_bytes);
        status->full |= bytes > room;
        for (uint64_t i = 0; i < bytes && i < room; i++)
            to[status->bytes++] = text ? text[i] : (char)(0x80 | (i + engine) % 127);
    }
}

static void emit_line(const struct queue *queue, const char *line)
{
    pthread_mutex_lock(&lock);
    emit(&tracers[queue->gpu], line, strlen(line));
    pthread_mutex_unlock(&lock);
}

void trace_start(const struct queue *queue, const uint64_t arguments[])
{
    pthread_mutex_lock(&lock);
    struct tracer *tracer = &tracers[queue->gpu];
    if (tracer->on)
        die("a thread trace was started on GPU %u before the last had stopped", queue->gpu);
    *tracer = (struct tracer){true, arguments[0], arguments[1] / PM4_TRACE_ENGINES, {{0}}};
    log_event("trace_start",
              "\"gpu\":%u,\"queue\":%u,\"place\":\"%s\",\"address\":%" PRIu64 ",\"bytes\":%" PRIu64
              ",\"cu\":%" PRIu64 ",\"simd_mask\":%" PRIu64,
              queue->gpu, queue->id, memory_place(arguments[0]), arguments[0], arguments[1],
              arguments[2], arguments[3]);
    pthread_mutex_unlock(&lock);
}

void trace_marker(const struct queue *queue, const uint64_t arguments[])
{
    char line[80];
    snprintf(line, sizeof line, "marker %" PRIu64 "\n", arguments[0]);
    emit_line(queue, line);
    log_event("trace_marker",
              "\"gpu\":%u,\"queue\":%u,\"id\":%" PRIu64 ",\"address\":%" PRIu64
              ",\"size\":%" PRIu64,
              queue->gpu, queue->id, arguments[0], arguments[1], arguments[2]);
}

void trace_stop(const struct queue *queue, const uint64_t arguments[])
{
    pthread_mutex_lock(&lock);
    struct tracer *tracer = &tracers[queue->gpu];
    if (!tracer->on)
        die("a thread trace was stopped on GPU %u, where none had started", queue->gpu);
    tracer->on = false;
    memcpy(memory_at(arguments[0], sizeof tracer->status), tracer->status, sizeof tracer->status);
    log_event("trace_stop", "\"gpu\":%u,\"queue\":%u,\"engine_bytes\":%" PRIu64 ",\"full\":%s",
              queue->gpu, queue->id, tracer->status[0].bytes,
              tracer->status[0].full ? "true" : "false");
    pthread_mutex_unlock(&lock);
}

void trace_kernel_begins(const struct queue *queue, const hsa_kernel_dispatch_packet_t *packet,
                         const char *name)
{
    kernel_began_ns = 0;
    if (!LOAD_ACQUIRE(&tracers[queue->gpu].on))
        return;
    kernel_began_ns = now_ns();
    char line[MAX_KERNEL_NAME + 40];
    snprintf(line, sizeof line, "kernel %s %" PRIu64 "\n", name, packet->kernel_object);
    emit_line(queue, line);
}

void trace_kernel_ends(const struct queue *queue)
{
    if (!kernel_began_ns)
        return;
    pthread_mutex_lock(&lock);
    emit(&tracers[queue->gpu], NULL, (now_ns() - kernel_began_ns) / NS_PER_BYTE);
    pthread_mutex_unlock(&lock);
}
