#include "core/objects.h"

#include <pthread.h>
#include <string.h>

#include "core/producer.h"

/* These keep fork away from the lock inside dl_iterate_phdr, which a child inherits as it is.
 * Programs call dlsym and fork under locks of their own, so nobody waits for ours for long.
 *
 * Our threads have one to themselves. A program may call dlsym while it holds the loader's lock,
 * and would otherwise wait for a thread of ours that is waiting for it. */
static pthread_mutex_t for_program = PTHREAD_MUTEX_INITIALIZER, for_us = PTHREAD_MUTEX_INITIALIZER;
static GT_THREAD_LOCAL struct hold {
    unsigned depth;
    bool locked;
} programs_hold, our_hold;

static void take(pthread_mutex_t *lock, struct hold *hold)
{
    if (hold->depth++ || (hold->locked = pthread_mutex_trylock(lock) == 0))
        return;
    struct timespec deadline = gt_a_second_from_now();
    hold->locked = pthread_mutex_timedlock(lock, &deadline) == 0;
}

static void give_back(pthread_mutex_t *lock, struct hold *hold)
{
    if (--hold->depth == 0 && hold->locked)
        pthread_mutex_unlock(lock);
}

void gt_objects_before_fork(void)
{
    take(&for_us, &our_hold);
    take(&for_program, &programs_hold);
}

void gt_objects_after_fork(void)
{
    give_back(&for_program, &programs_hold);
    give_back(&for_us, &our_hold);
}

struct job {
    void (*work)(uint64_t, void *);
    void *argument;
};

static int run_job(gt_object *first, size_t size, void *argument)
{
    (void)size;
    const struct job *job = argument;
    job->work(first->dlpi_adds, job->argument);
    return 1;
}

void gt_hold_objects(void (*work)(uint64_t, void *), void *argument)
{
    GT_KEEP_ERRNO;
    take(&for_program, &programs_hold);
    dl_iterate_phdr(run_job, &(struct job){work, argument});
    give_back(&for_program, &programs_hold);
}

bool gt_try_holding_objects(void (*work)(uint64_t, void *), void *argument)
{
    if (pthread_mutex_trylock(&for_us) != 0)
        return false;
    dl_iterate_phdr(run_job, &(struct job){work, argument});
    pthread_mutex_unlock(&for_us);
    return true;
}

struct search {
    bool (*visit)(const gt_object *, void *);
    void *argument;
    gt_object *found;
};

static int try_object(gt_object *object, size_t size, void *argument)
{
    const struct search *search = argument;
    bool wanted = search->visit(object, search->argument);
    if (wanted && search->found)
        memcpy(search->found, object, gt_min(size, sizeof *object));
    return wanted;
}

bool gt_find_object(bool (*visit)(const gt_object *, void *), void *argument, gt_object *found)
{
    return dl_iterate_phdr(try_object, &(struct search){visit, argument, found});
}

static bool holds(const gt_object *object, void *address)
{
    return gt_segment_at(object, (uintptr_t)address);
}

bool gt_object_at(const void *address, gt_object *found)
{
    return gt_find_object(holds, (void *)address, found);
}

const ElfW(Phdr) * gt_segment_at(const gt_object *object, uintptr_t address)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const ElfW(Phdr) * gt_segment_of_type(const gt_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

static const ElfW(Dyn) * dynamic_section(const gt_object *object)
{
    static const ElfW(Dyn) empty;
    const ElfW(Phdr) *segment = gt_segment_of_type(object, PT_DYNAMIC);
    return segment ? (const void *)(object->dlpi_addr + segment->p_vaddr) : &empty;
}

uintptr_t gt_dynamic_value(const gt_object *object, int64_t tag)
{
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader turns these offsets into addresses, but only where the section is writable. */
const void *gt_dynamic_table(const gt_object *object, int64_t tag)
{
    uintptr_t value = gt_dynamic_value(object, tag);
    return (void *)(!value || gt_segment_at(object, value) ? value : object->dlpi_addr + value);
}

bool gt_names(const gt_object *object, int64_t tag, const char *name)
{
    const char *names = gt_dynamic_table(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = dynamic_section(object); names && entry->d_tag; entry++)
        if (entry->d_tag == tag && strcmp(names + entry->d_un.d_val, name) == 0)
            return true;
    return false;
}

struct range {
    uint32_t first, end;
};

/* The symbols that share a bucket with `name`. */
static struct range gnu_bucket(const uint32_t *table, const char *name)
{
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = (const void *)((const uintptr_t *)(table + 4) + filter_words);
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    uint32_t first = bucket_count ? buckets[hash % bucket_count] : 0, last = first;
    if (!first)
        return (struct range){0};
    while (!(buckets[bucket_count + last - first_hashed] & 1))
        last++;
    return (struct range){first, last + 1};
}

const ElfW(Sym) * gt_definition(const gt_object *object, const char *name)
{
    const ElfW(Sym) *symbols = gt_dynamic_table(object, DT_SYMTAB);
    const char *names = gt_dynamic_table(object, DT_STRTAB);
    const uint32_t *gnu = gt_dynamic_table(object, DT_GNU_HASH);
    const uint32_t *classic = gt_dynamic_table(object, DT_HASH);
    struct range range = gnu ? gnu_bucket(gnu, name) : (struct range){0, classic ? classic[1] : 0};
    for (uint32_t i = range.first; i < range.end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}
