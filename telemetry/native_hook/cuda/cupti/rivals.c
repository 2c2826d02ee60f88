#include "rivals.h"

#include <string.h>

#include "cuda/slots.h"
#include "session.h"

#define OPENINGS(CALL)                                                                             \
    CALL(cuptiSubscribe)                                                                           \
    CALL(cuptiSubscribe_v2)                                                                        \
    CALL(cuptiActivityEnable)                                                                      \
    CALL(cuptiActivityRegisterCallbacks)                                                           \
    CALL(cuptiActivityRegisterCallbacks_v2)                                                        \
    CALL(cuptiActivityRegisterTimestampCallback)                                                   \
    CALL(cuptiFinalize)

/* None takes more than four arguments, and each of those travels in a register. */
typedef int opening(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define WRAPPER(name)                                                                              \
    static opening *real_##name;                                                                   \
    static int wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)                     \
    {                                                                                              \
        gt_cupti_give_way();                                                                       \
        return gt_load(&real_##name)(a, b, c, d);                                                  \
    }
OPENINGS(WRAPPER)

#define ROW(name) {#name, &real_##name, wrap_##name},
static const struct row {
    const char *symbol;
    opening **real, *wrapper;
} rows[] = {OPENINGS(ROW)};

static const struct row *row_for(const char *symbol)
{
    /* Calls nothing for most symbols, since a sanitizer that is starting looks up strcmp. */
    if (symbol[0] != 'c' || symbol[1] != 'u' || symbol[2] != 'p')
        return NULL;
    for (size_t i = 0; i < GT_COUNT(rows); i++)
        if (strcmp(rows[i].symbol, symbol) == 0)
            return &rows[i];
    return NULL;
}

static const char *cupti_named_by(const gt_object *object, int64_t tag)
{
    const ElfW(Phdr) *segment = gt_segment_of_type(object, PT_DYNAMIC);
    const char *names = gt_dynamic_table(object, DT_STRTAB);
    if (!segment || !names)
        return NULL;
    for (const ElfW(Dyn) *entry = (void *)(object->dlpi_addr + segment->p_vaddr); entry->d_tag;
         entry++)
        if (entry->d_tag == tag && strncmp(names + entry->d_un.d_val, "libcupti.so", 11) == 0)
            return names + entry->d_un.d_val;
    return NULL;
}

static bool has_soname(const gt_object *object, void *soname)
{
    const char *own = cupti_named_by(object, DT_SONAME);
    return own && strcmp(own, soname) == 0;
}

static bool also_defines(const gt_object *object, void *symbol)
{
    return !cupti_named_by(object, DT_SONAME) && gt_definition(object, symbol);
}

/* A wrapper serves one CUPTI at a time. Returns false if it is too early. */
static bool redirect_slot(const gt_object *object, struct gt_slot slot, void *argument)
{
    const gt_object *library = argument;
    const struct row *row = row_for(slot.symbol);
    const ElfW(Sym) *symbol = row ? gt_definition(library, slot.symbol) : NULL;
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return true;
    if (gt_still_relocating(object))
        return false;
    void *function = (void *)(library->dlpi_addr + symbol->st_value), *served = *row->real;
    gt_object other;
    if (served && served != function && gt_object_at(served, &other) &&
        cupti_named_by(&other, DT_SONAME))
        return true;
    void *target = gt_load(slot.word);
    bool unbound = slot.may_be_lazy && gt_segment_at(object, (uintptr_t)target) &&
                   !gt_find_object(also_defines, (void *)slot.symbol, NULL);
    if (target == function || unbound) {
        gt_store(row->real, (opening *)function);
        gt_replace_slot(object, slot.word, target, row->wrapper);
    }
    return true;
}

bool gt_redirect_rival(const gt_object *object)
{
    const char *soname = cupti_named_by(object, DT_NEEDED);
    gt_object library;
    if (!soname)
        return true;
    if (!gt_find_object(has_soname, (void *)soname, &library))
        return !gt_still_relocating(object);
    return gt_each_slot(object, redirect_slot, &library);
}

void gt_cupti_before_lookup(const char *symbol)
{
    if (row_for(symbol))
        gt_cupti_give_way();
}
