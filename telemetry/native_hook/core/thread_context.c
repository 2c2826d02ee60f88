#include "core/thread_context.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "core/objects.h"
#include "core/producer.h"

#define VARIABLE "otel_thread_ctx_v1"
/* A publisher that cannot see every switch of context exports this, to be called before a read. */
#define REFRESH "gputap_refresh_thread_ctx_v1"

enum {
    MAX_PUBLISHERS = 4,
    SAMPLED = 1,
};

struct __attribute__((packed)) context_record {
    struct gt_span_ids ids;
    uint8_t valid;
    uint8_t flags;
};

typedef const struct context_record *volatile *variable_t;

/* The argument of __tls_get_addr. */
struct tls_index {
    unsigned long module, offset;
};

/* For a variable in every thread's static block, __tls_get_addr would take the loader's lock. For
 * any other it takes none, once some thread has used the variable. */
struct publisher {
    void *(*find_dynamic)(struct tls_index *); /* NULL if it is static. */
    struct tls_index index;
    uintptr_t from_thread; /* A static one's distance from pthread_self(). */
    void (*refresh)(variable_t);
};

GT_HOT uint32_t gt_publisher_count; /* Release-stored once the entry is filled. */
static struct publisher publishers[MAX_PUBLISHERS];
static GT_THREAD_LOCAL variable_t variables[MAX_PUBLISHERS];

/* The finder's. While `enlisting` is set, what was found and the next entry are that thread's. */
static uint64_t objects_seen;
static uintptr_t tried[4 * MAX_PUBLISHERS];
static uint32_t tried_count;
static char path[PATH_MAX];
static bool has_refresh, enlisting;

GT_RARE static variable_t locate(struct publisher *publisher)
{
    GT_KEEP_ERRNO;
    return publisher->find_dynamic ? publisher->find_dynamic(&publisher->index)
                                   : (void *)((uintptr_t)pthread_self() + publisher->from_thread);
}

bool gt_read_thread_context(struct gt_span_ids *ids)
{
    for (uint32_t i = 0, count = gt_load_acquire(&gt_publisher_count); i < count; i++) {
        if (gt_unlikely(!variables[i]))
            variables[i] = locate(&publishers[i]);
        if (publishers[i].refresh)
            publishers[i].refresh(variables[i]);
        const struct context_record *record = *variables[i];
        if (record && record->valid == 1 && record->flags & SAMPLED) {
            *ids = record->ids;
            if (ids->span && (ids->trace[0] || ids->trace[1]))
                return true;
        }
    }
    return false;
}

/* glibc puts a new thread's static block at the top of its stack. */
static bool describe(struct publisher *publisher, void *library)
{
    char *variable = dlsym(library, VARIABLE), *block = NULL, *stack;
    size_t module, stack_bytes;
    pthread_attr_t attributes;
    if (!variable || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, (void **)&stack, &stack_bytes);
    pthread_attr_destroy(&attributes);
    *publisher = (struct publisher){
        .from_thread = (uintptr_t)variable - (uintptr_t)pthread_self(),
        .refresh = has_refresh ? dlsym(library, REFRESH) : NULL,
    };
    if ((uintptr_t)variable - (uintptr_t)stack < stack_bytes)
        return true;
    if (dlinfo(library, RTLD_DI_TLS_MODID, &module) || dlinfo(library, RTLD_DI_TLS_DATA, &block))
        return false;
    publisher->index = (struct tls_index){module, (uintptr_t)variable - (uintptr_t)block};
    publisher->find_dynamic = dlsym(RTLD_DEFAULT, "__tls_get_addr");
    return block && publisher->find_dynamic;
}

/* On a thread of its own, since the loader makes it wait for any constructor that is running. The
 * library is kept loaded for good, or a launch could read a variable that has gone. */
static void *enlist(void *unused)
{
    uint32_t count = gt_load(&gt_publisher_count);
    void *library = dlopen(path[0] ? path : NULL, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (library && describe(&publishers[count], library))
        gt_store_release(&gt_publisher_count, count + 1);
    gt_store_release(&enlisting, false);
    return unused;
}

static bool is_new_publisher(const gt_object *object, void *unused)
{
    (void)unused;
    if (!gt_segment_of_type(object, PT_TLS))
        return false;
    const ElfW(Sym) *symbol = gt_definition(object, VARIABLE);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_TLS || symbol->st_size != sizeof(void *))
        return false;
    for (uint32_t i = 0; i < tried_count; i++) {
        if (tried[i] == (uintptr_t)symbol)
            return false;
    }
    tried[tried_count++] = (uintptr_t)symbol;
    has_refresh = gt_definition(object, REFRESH);
    snprintf(path, sizeof path, "%s", object->dlpi_name);
    return true;
}

static void look(uint64_t added, void *found)
{
    if (added != objects_seen && !(*(bool *)found = gt_find_object(is_new_publisher, NULL, NULL)))
        objects_seen = added;
}

/* Not gt_spawn, whose threads are taken to last. */
static bool start_enlisting(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, enlist, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void gt_find_publishers(uint64_t patience_ns)
{
    uint64_t until_ns = gt_now_ns() + patience_ns;
    while (!gt_load_acquire(&enlisting) && gt_load(&gt_publisher_count) < MAX_PUBLISHERS &&
           tried_count < GT_COUNT(tried)) {
        bool found = false;
        while (!gt_try_holding_objects(look, &found) && gt_now_ns() < until_ns)
            gt_sleep_ns(100 * GT_MICROSECOND);
        if (!found)
            return;
        gt_store(&enlisting, true);
        if (!start_enlisting())
            gt_store(&enlisting, false);
        while (gt_load(&enlisting) && gt_now_ns() < until_ns)
            gt_sleep_ns(100 * GT_MICROSECOND);
    }
}
