/* Publishes a Python thread's span as OpenTelemetry's thread context (OTEP 4947).
 *
 * gputap/_publisher.py keeps the span's record in a context variable, and tells us of each switch
 * of context that it can see. Before Python 3.14 nothing reports the others: those of uvloop, of
 * greenlets, and of Context.run in a thread pool. So a hook has us look before it reads.
 *
 * That look cannot take the interpreter's lock, and needs none. Only this thread can change which
 * context it is in or what that holds, the tree that holds it is immutable, and we count no
 * references.
 */
#include <string.h>

#include "base.h"

typedef int visitor(void *object, void *argument);

/* What we need of the interpreter. gputap/_interpreter.py finds it out, and mirrors this. */
struct interpreter {
    char *(*thread_state)(void);
    uint64_t (*thread_id)(char *state);
    size_t context_offset; /* In a thread's state. The count of its switches comes next. */
    size_t type_offset;
    size_t bytes_offset;
    void *record_type;
    struct container {
        void *type;
        int (*traverse)(void *object, visitor *visit, void *argument);
    } context, nodes[4];
};

enum {
    RECORD_BYTES = 28,
    VALID = 24,
};

/* Protected, or another publisher's variable could take the place of ours. */
__attribute__((visibility("protected"))) _Thread_local void *volatile otel_thread_ctx_v1;

static _Thread_local struct thread {
    uint64_t id, switches; /* As of the last look. No thread's id is 0. */
    uint8_t record[RECORD_BYTES];
} thread;

static struct interpreter python;
static uintptr_t variable_to_thread; /* The same distance in every thread. */
static bool following;
static uint32_t looking;

void gputap_publish(const uint8_t *record)
{
    otel_thread_ctx_v1 = NULL;
    thread.id = 0;
    if (!record || record[VALID] != 1)
        return;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memcpy(thread.record, record, RECORD_BYTES);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    otel_thread_ctx_v1 = thread.record;
}

/* Goes no further than the tree's own nodes, so an outer context is not entered. */
static int find_record(void *object, void *found)
{
    void *type = *(void **)((char *)object + python.type_offset);
    if (type == python.record_type) {
        *(char **)found = (char *)object + python.bytes_offset;
        return 1;
    }
    for (size_t i = 0; i < GT_COUNT(python.nodes); i++) {
        if (type == python.nodes[i].type)
            return python.nodes[i].traverse(object, find_record, found);
    }
    return 0;
}

/* Whichever of this and gputap_stop_following comes second sees the other. */
GT_RARE static void look(void *context)
{
    uint8_t *record = NULL;
    __atomic_fetch_add(&looking, 1, __ATOMIC_SEQ_CST);
    if (context && __atomic_load_n(&following, __ATOMIC_SEQ_CST))
        python.context.traverse(context, find_record, &record);
    gputap_publish(record);
    gt_add_release(&looking, -1);
}

/* It is given this thread's variable, since glibc before 2.39 may be slow to find it. */
void gputap_refresh_thread_ctx_v1(void *volatile *variable)
{
    char *state = gt_load_acquire(&following) ? python.thread_state() : NULL;
    if (!state) {
        *variable = NULL;
        return;
    }
    const struct {
        void *context;
        uint64_t switches;
    } *now = (void *)(state + python.context_offset);
    struct thread *own = (void *)((uintptr_t)variable + variable_to_thread);
    uint64_t id = python.thread_id(state);
    if (own->id != id || own->switches != now->switches) {
        look(now->context);
        own->id = id;
        own->switches = now->switches;
    }
}

void gputap_follow(const struct interpreter *found)
{
    python = *found;
    variable_to_thread = (uintptr_t)&thread - (uintptr_t)&otel_thread_ctx_v1;
    gt_store_release(&following, true);
}

/* An interpreter that is ending clears the contexts of threads that still run. The wait has a
 * bound, since a forked child inherits the count without the threads. */
void gputap_stop_following(void)
{
    __atomic_store_n(&following, false, __ATOMIC_SEQ_CST);
    for (int waits = 0; __atomic_load_n(&looking, __ATOMIC_SEQ_CST) && waits < 1000; waits++)
        gt_sleep_ns(GT_MILLISECOND);
}
