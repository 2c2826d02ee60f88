#include "binding.h"

#include <string.h>

#include "calls.h"
#include "core/objects.h"
#include "hash.h"

GT_HOT void *gt_bound[GT_ENTRY_COUNT];

const struct gt_entry *gt_entry_for_symbol(const char *symbol)
{
    if (symbol[0] != 'c' || symbol[1] != 'u')
        return NULL;
    for (size_t i = 0; i < GT_ENTRY_COUNT; i++)
        if (strcmp(gt_entries[i].symbol, symbol) == 0)
            return &gt_entries[i];
    return NULL;
}

/* Tells a library from another that is later loaded in its place. */
static uint64_t library_at(const void *address)
{
    gt_object library;
    return gt_object_at(address, &library) ? gt_hash_text(library.dlpi_name) ^ library.dlpi_addr
                                           : 0;
}

/* Loaders such as CUEW keep each function's address in a variable of the same name. */
static bool is_variable(const void *address)
{
    gt_object library;
    return gt_object_at(address, &library) &&
           !(gt_segment_at(&library, (uintptr_t)address)->p_flags & PF_X);
}

struct offer {
    const struct gt_entry *entry;
    void *function;
};

/* The first library to supply a function keeps the wrapper while it stays loaded. A second is
 * another layer above or below it, and to wrap both would count each call twice, or loop. */
static void consider(uint64_t added, void *argument)
{
    (void)added;
    static uint64_t suppliers[GT_ENTRY_COUNT];
    struct offer *offer = argument;
    size_t index = offer->entry - gt_entries;
    uint64_t library = library_at(offer->function);
    if (library == library_at(offer->entry->wrapper) || is_variable(offer->function))
        return;
    if (!gt_bound[index] || library_at(gt_bound[index]) != suppliers[index]) {
        suppliers[index] = library;
        gt_store_release(&gt_bound[index], offer->function);
    }
    if (library ? library == suppliers[index] : offer->function == gt_bound[index])
        offer->function = offer->entry->wrapper;
}

void *gt_bind(const struct gt_entry *entry, void *found)
{
    struct offer offer = {entry, found};
    gt_hold_objects(consider, &offer);
    return offer.function;
}

/* What the driver gives for exactly this row's version and default stream. */
static void *ask_driver(const struct gt_lookup_call *call, const struct gt_entry *entry)
{
    cuuint64_t flags = entry->per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                         : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *found = NULL;
    CUresult result = call->ask ? call->ask(entry->name, &found, entry->since, flags, NULL)
                                : call->ask_v1(entry->name, &found, entry->since, flags);
    return result == CUDA_SUCCESS ? found : NULL;
}

/* Rows are matched by address, not by the version asked for: only the driver knows at which
 * version a name will next change its signature. */
void gt_after_lookup(struct gt_lookup_call *call, CUresult result)
{
    if (result != CUDA_SUCCESS || !call->name || !call->found || !*call->found)
        return;
    for (const struct gt_entry *entry = gt_entries; entry < gt_entries + GT_ENTRY_COUNT; entry++) {
        if (strcmp(entry->name, call->name) == 0 && ask_driver(call, entry) == *call->found) {
            *call->found = gt_bind(entry, *call->found);
            return;
        }
    }
}
