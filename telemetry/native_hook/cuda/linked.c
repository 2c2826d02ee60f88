#include "linked.h"

#include <dlfcn.h>

#include "core/producer.h"
#include "cupti/rivals.h"
#include "driver.h"
#include "next_dlsym.h"
#include "pod.h"
#include "slots.h"

/* False while a sanitizer may still be setting itself up, through dlsym. */
static bool started;
static bool forked;

/* Both are counts of objects ever loaded: at the last complete look, and up to which all have
 * been redirected. */
static uint64_t seen, redirected;

static bool is_driver(const gt_object *object, void *unused)
{
    (void)unused;
    return gt_names(object, DT_SONAME, GT_DRIVER_NAME);
}

static void *function_in(const gt_object *driver, const struct gt_entry *entry)
{
    const ElfW(Sym) *symbol = gt_definition(driver, entry->symbol);
    bool plain = symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    return plain ? (void *)(driver->dlpi_addr + symbol->st_value) : NULL;
}

struct rivalry {
    const gt_object *driver;
    const char *symbol;
};

static bool is_rival(const gt_object *object, void *argument)
{
    const struct rivalry *rivalry = argument;
    return object->dlpi_phdr != rivalry->driver->dlpi_phdr &&
           gt_definition(object, rivalry->symbol);
}

/* Only the loader knows an object's search order, which does not matter if there is no choice. */
static bool only_in(const gt_object *driver, const struct gt_entry *entry)
{
    return !gt_find_object(is_rival, &(struct rivalry){driver, entry->symbol}, NULL);
}

/* Returns false if it is too early. */
static bool redirect_slot(const gt_object *object, struct gt_slot slot, void *driver)
{
    const struct gt_entry *entry = gt_entry_for_symbol(slot.symbol);
    void *function = entry ? function_in(driver, entry) : NULL;
    if (!function)
        return true;
    if (gt_still_relocating(object))
        return false;
    void *target = gt_load(slot.word);
    bool unbound = slot.may_be_lazy && gt_segment_at(object, (uintptr_t)target);
    if ((target == function || (unbound && only_in(driver, entry))) &&
        gt_bind(entry, function) == entry->wrapper)
        gt_replace_slot(object, slot.word, target, entry->wrapper);
    return true;
}

struct sweep {
    gt_object driver;
    uint64_t remaining, fresh;
    bool unfinished;
};

static bool count(const gt_object *object, void *sweep)
{
    (void)object;
    ((struct sweep *)sweep)->remaining++;
    return false;
}

/* New objects are at the end of the list. */
static bool redirect_if_fresh(const gt_object *object, void *argument)
{
    struct sweep *sweep = argument;
    if (sweep->remaining-- <= sweep->fresh && !is_driver(object, NULL))
        sweep->unfinished |=
            !gt_each_slot(object, redirect_slot, &sweep->driver) || !gt_redirect_rival(object);
    return false;
}

static void redirect(uint64_t added, void *unused)
{
    (void)unused;
    if (added == seen)
        return;
    struct sweep sweep = {.fresh = added - redirected};
    bool has_driver = gt_find_object(is_driver, NULL, &sweep.driver);
    if (has_driver) {
        gt_find_object(count, &sweep, NULL);
        gt_find_object(redirect_if_fresh, &sweep, NULL);
    }
    if (!sweep.unfinished) {
        seen = added;
        redirected = has_driver ? added : 0;
    }
}

void gt_redirect_linked(void)
{
    if (gt_load(&started))
        gt_hold_objects(redirect, NULL);
}

void gt_try_redirecting_linked(void)
{
    if (gt_load(&started))
        gt_try_holding_objects(redirect, NULL);
}

/* A child inherits the list's lock for good if a thread of its parent was reading the list, as
 * for an exception. So it stays away until it shows that it wants the driver. */
void gt_redirect_before_lookup(void *handle)
{
    if (!forked || (handle != RTLD_DEFAULT && gt_next_dlsym()(handle, "cuInit")))
        gt_redirect_linked();
}

struct question {
    const void *caller;
    const struct gt_entry *entry;
    void *answer;
};

static void answer(uint64_t added, void *argument)
{
    (void)added;
    struct question *question = argument;
    gt_object caller, driver;
    if (gt_object_at(question->caller, &caller) && gt_names(&caller, DT_NEEDED, GT_DRIVER_NAME) &&
        gt_find_object(is_driver, NULL, &driver) && only_in(&driver, question->entry))
        question->answer = function_in(&driver, question->entry);
}

void *gt_linked_function(const void *caller, const struct gt_entry *entry)
{
    struct question question = {caller, entry, NULL};
    if (gt_load(&started))
        gt_hold_objects(answer, &question);
    return question.answer;
}

static void in_child(void)
{
    forked = true;
    gt_objects_after_fork();
}

__attribute__((constructor)) static void start(void)
{
    GT_KEEP_ERRNO;
    if (gt_is_spare_copy || !gt_on_fork(gt_objects_before_fork, gt_objects_after_fork, in_child))
        return;
    gt_store(&started, true);
    gt_redirect_linked();
}
