/* CUPTI gives buffers back in order, each once all the work in it has ended. A flush has it start a
 * new one, but a burst of long kernels can still hold one for long. So they are small. */
#include "buffers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/producer.h"

enum {
    USUAL_BYTES = 8 << 10,
    /* These cost a launch more, which is free while the GPU is behind. */
    TINY_BYTES = 1 << 10,
    /* Those for one graph's records. Larger ones save a launch no more. */
    MAX_GRAPH_BYTES = 64 << 10,
    MAX_BYTES_IN_ALL = 64 << 20,
    /* With thousands of buffers in hand CUPTI falls ever further behind, so they grow with the
     * backlog: each is at least this fraction of it. */
    BACKLOG_DIVISOR = 32,
    /* More than a round's records take, unless our thread was held up. The heap would keep such a
     * surge for good, so it goes in buffers large enough to give their pages back. */
    SURGE_BYTES = 4 << 20,
};

#define BEHIND_NS (200 * GT_MILLISECOND)

struct list {
    struct gt_buffer *first, **end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list lent = {.end = &lent.first}, returned = {.end = &returned.first};
static uint64_t called_ns, lent_bytes, bytes_in_all;
static bool stopped;
static GT_THREAD_LOCAL uint64_t expected_bytes;

static void append(struct list *list, struct gt_buffer *buffer)
{
    buffer->next = NULL;
    buffer->link = list->end;
    *list->end = buffer;
    list->end = &buffer->next;
}

static void take_out(struct list *list, struct gt_buffer *buffer)
{
    *buffer->link = buffer->next;
    *(buffer->next ? &buffer->next->link : &list->end) = buffer->link;
}

void gt_expect_kernel_records(uint64_t count)
{
    expected_bytes = count * GT_CUPTI_LEAST_KERNEL_BYTES;
}

static size_t next_size(uint64_t now_ns)
{
    bool behind = lent.first && now_ns - lent.first->lent_ns > BEHIND_NS;
    uint64_t in_all = gt_load(&bytes_in_all), backlog = in_all > SURGE_BYTES ? in_all : lent_bytes;
    size_t wanted = gt_max(backlog / BACKLOG_DIVISOR, gt_min(expected_bytes, MAX_GRAPH_BYTES));
    return gt_max(behind ? TINY_BYTES : USUAL_BYTES, wanted / TINY_BYTES * TINY_BYTES);
}

/* The memory is a block of its own, in case a profiler that takes over frees it. */
static struct gt_buffer *make_buffer(void)
{
    uint64_t now_ns = gt_now_ns();
    size_t bytes = next_size(now_ns);
    expected_bytes -= gt_min(expected_bytes, bytes);
    if (gt_load(&stopped) || gt_load(&bytes_in_all) + bytes > MAX_BYTES_IN_ALL)
        return NULL;
    struct gt_buffer *buffer = malloc(sizeof *buffer);
    uint8_t *memory = buffer ? malloc(bytes) : NULL;
    if (!memory) {
        free(buffer);
        return NULL;
    }
    *buffer = (struct gt_buffer){.memory = memory, .bytes = bytes, .lent_ns = now_ns};
    gt_add(&bytes_in_all, bytes);
    lent_bytes += bytes;
    append(&lent, buffer);
    return buffer;
}

void gt_lend_buffer(uint8_t **memory, size_t *bytes, size_t *max_records)
{
    GT_KEEP_ERRNO;
    *memory = NULL;
    *bytes = *max_records = 0;
    if (!gt_active())
        return;
    pthread_mutex_lock(&lock);
    called_ns = gt_now_ns();
    struct gt_buffer *buffer = make_buffer();
    if (buffer) {
        *memory = buffer->memory;
        *bytes = buffer->bytes;
    }
    pthread_mutex_unlock(&lock);
}

void gt_return_buffer(void *context, uint32_t stream, uint8_t *memory, size_t bytes, size_t filled)
{
    (void)context, (void)stream, (void)bytes;
    if (!gt_active())
        return;
    pthread_mutex_lock(&lock);
    called_ns = gt_now_ns();
    struct gt_buffer *buffer = lent.first;
    while (buffer && buffer->memory != memory)
        buffer = buffer->next;
    if (buffer) {
        buffer->filled = gt_min(filled, buffer->bytes);
        lent_bytes -= buffer->bytes;
        take_out(&lent, buffer);
        append(&returned, buffer);
    }
    pthread_mutex_unlock(&lock);
}

struct gt_loans gt_collect_buffers(uint64_t flushed_ns)
{
    pthread_mutex_lock(&lock);
    uint64_t now_ns = gt_now_ns();
    for (struct gt_buffer *each = lent.first; each && each->lent_ns < flushed_ns; each = each->next)
        each->closed_ns = each->closed_ns ?: now_ns;
    struct gt_loans loans = {
        .returned = returned.first,
        .oldest_ns = lent.first ? lent.first->lent_ns : UINT64_MAX,
        .closed_ns = lent.first ? lent.first->closed_ns : 0,
        .room = lent_bytes / GT_CUPTI_LEAST_RECORD_BYTES,
        .called_ns = called_ns,
    };
    returned = (struct list){.end = &returned.first};
    pthread_mutex_unlock(&lock);
    return loans;
}

static void give_pages_back(const struct gt_buffer *buffer)
{
    uintptr_t page = getpagesize(), begin = (uintptr_t)buffer->memory;
    uintptr_t first = (begin + page - 1) / page * page, end = (begin + buffer->bytes) / page * page;
    madvise((void *)first, end - first, MADV_DONTNEED);
}

void gt_free_buffer(struct gt_buffer *buffer)
{
    if (buffer->bytes >= SURGE_BYTES / BACKLOG_DIVISOR)
        give_pages_back(buffer);
    gt_subtract(&bytes_in_all, buffer->bytes);
    free(buffer->memory);
    free(buffer);
}

void gt_stop_lending(void)
{
    gt_store(&stopped, true);
}
