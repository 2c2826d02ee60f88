/* The calls, and the buffers. */
#include <stdio.h>
#include <unistd.h>

#include "cupti_stub.h"

pthread_mutex_t cupti_lock = PTHREAD_MUTEX_INITIALIZER;

static gt_cupti_lend *lend;
static gt_cupti_return *give_back;
static struct buffer *buffers, *newest;
static bool subscribed, torn_down, forked;

/* For tests to read. */
EXPORT uint32_t stub_cupti_calls, stub_cupti_kinds, stub_cupti_buffers, stub_cupti_pool_limit;
EXPORT uint32_t stub_cupti_room; /* The bytes left in the buffer of the latest record. */
/* And to set. */
EXPORT uint64_t stub_cupti_clock_step_ns;

static void crash(const char *why)
{
    fprintf(stderr, "stub CUPTI: %s\n", why);
    _exit(70);
}

static void tear_down(void)
{
    gt_store(&torn_down, true);
    gt_sleep_ns(50 * GT_MILLISECOND); /* So that a thread which is still at work gets caught. */
}

static void note_fork(void)
{
    forked = true;
}

static void enter(void)
{
    if (gt_add(&stub_cupti_calls, 1) == 0) {
        pthread_atfork(NULL, NULL, note_fork);
        atexit(tear_down);
    } else if (forked) {
        crash("called in a forked child");
    }
    if (gt_load(&torn_down))
        crash("called after its exit handler");
}

uint64_t clock_offset_ns(void)
{
    return UINT64_C(1700000000) * GT_SECOND + gt_load(&stub_cupti_clock_step_ns);
}

EXPORT int cuptiGetTimestamp(uint64_t *now)
{
    enter();
    *now = gt_now_ns() + clock_offset_ns();
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiSubscribe(void **subscriber, gt_cupti_callback *callback, void *argument)
{
    enter();
    if (getenv("STUB_CUPTI_ERROR"))
        return atoi(getenv("STUB_CUPTI_ERROR"));
    *subscriber = &subscribed;
    return gt_exchange(&subscribed, true) ? GT_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                          : GT_CUPTI_SUCCESS;
}

EXPORT int cuptiUnsubscribe(void *subscriber)
{
    enter();
    gt_store(&subscribed, false);
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiFinalize(void)
{
    crash("finalised");
    return INVALID_OPERATION;
}

EXPORT int cuptiActivityRegisterCallbacks(gt_cupti_lend *new_lend, gt_cupti_return *new_give_back)
{
    enter();
    pthread_mutex_lock(&cupti_lock);
    lend = new_lend;
    give_back = new_give_back;
    pthread_mutex_unlock(&cupti_lock);
    return GT_CUPTI_SUCCESS;
}

bool is_enabled(uint32_t kind)
{
    return gt_load(&stub_cupti_kinds) >> kind & 1;
}

EXPORT int cuptiActivityEnable(uint32_t kind)
{
    enter();
    stub_observe(&recorder);
    __atomic_fetch_or(&stub_cupti_kinds, 1u << kind, __ATOMIC_RELAXED);
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiActivityDisable(uint32_t kind)
{
    enter();
    __atomic_fetch_and(&stub_cupti_kinds, ~(1u << kind), __ATOMIC_RELAXED);
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiActivitySetAttribute(uint32_t attribute, size_t *bytes, void *value)
{
    enter();
    if (attribute != GT_CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT || *bytes != sizeof(size_t))
        crash("given an attribute that it does not know");
    gt_store(&stub_cupti_pool_limit, *(size_t *)value);
    return GT_CUPTI_SUCCESS;
}

union record *new_record(struct buffer **buffer)
{
    if (!newest || newest->filled + sizeof(union record) > newest->bytes) {
        struct buffer lent = {0};
        size_t max_records;
        lend(&lent.memory, &lent.bytes, &max_records);
        if (!lent.memory)
            return NULL;
        stub_cupti_buffers++;
        struct buffer **end = newest ? &newest->next : &buffers;
        while (*end)
            end = &(*end)->next;
        *end = newest = memcpy(malloc(sizeof lent), &lent, sizeof lent);
    }
    union record *record = memset(newest->memory + newest->filled, 0, sizeof *record);
    newest->filled += sizeof *record;
    newest->open++;
    stub_cupti_room = newest->bytes - newest->filled;
    *buffer = newest;
    return record;
}

void close_record(struct buffer *buffer)
{
    if (--buffer->open == 0 && !buffer->memory)
        free(buffer);
}

EXPORT int cuptiActivityFlushAll(uint32_t flags)
{
    enter();
    stub_observe(&recorder);
    pthread_mutex_lock(&cupti_lock);
    bool forced = flags & GT_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    newest = NULL;
    for (struct buffer *buffer; (buffer = buffers) && (forced || !buffer->open);) {
        buffers = buffer->next;
        give_back(NULL, 0, buffer->memory, buffer->bytes, buffer->filled);
        buffer->memory = NULL;
        if (!buffer->open)
            free(buffer);
    }
    pthread_mutex_unlock(&cupti_lock);
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiActivityGetNextRecord(uint8_t *memory, size_t filled, void **record)
{
    enter();
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : memory;
    if (next >= memory + filled)
        return MAX_LIMIT_REACHED;
    *record = next;
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiGetDeviceId(CUcontext context, uint32_t *id)
{
    enter();
    *id = context->ordinal;
    return GT_CUPTI_SUCCESS;
}

EXPORT int cuptiGetStreamIdEx(CUcontext context, CUstream handle, uint8_t per_thread, uint32_t *id)
{
    enter();
    CUstream stream;
    CUresult result = stub_find_stream(handle ?: CU_STREAM_PER_THREAD, &stream);
    *id = id_of(stream);
    return result;
}

EXPORT int cuptiGetGraphExecId(CUgraphExec exec, uint32_t *id)
{
    enter();
    *id = id_of(exec);
    return GT_CUPTI_SUCCESS;
}
