/* The program and the libraries that are loaded, read without the loader's help.
 *
 * dlopen would run an object's constructors early, and it, dlsym and dladdr all wait for any
 * constructor that is running. Nothing here does either, allocates, or changes dlerror.
 */
#ifndef GT_OBJECTS_H
#define GT_OBJECTS_H

#include <link.h>

#include "base.h"

typedef struct dl_phdr_info gt_object;

/* Runs `work` while no object can come or go and no other thread is in here. `added` counts the
 * objects ever loaded. The rest of this file is only for use inside it. */
void gt_hold_objects(void (*work)(uint64_t added, void *argument), void *argument);
/* For our own threads. Returns false rather than wait for a fork, or for another of them. */
bool gt_try_holding_objects(void (*work)(uint64_t added, void *argument), void *argument);

/* For fork handlers. A child that was forked while objects were held could never load another. */
void gt_objects_before_fork(void);
void gt_objects_after_fork(void);

/* Visits objects in the order they were loaded, until `visit` returns true. Returns whether it
 * did, and gives that object unless `found` is NULL. */
bool gt_find_object(bool (*visit)(const gt_object *, void *), void *argument, gt_object *found);
bool gt_object_at(const void *address, gt_object *found);

/* The loaded segment that holds `address`, or NULL. */
const ElfW(Phdr) * gt_segment_at(const gt_object *object, uintptr_t address);
const ElfW(Phdr) * gt_segment_of_type(const gt_object *object, uint32_t type);

/* Entries of the dynamic section; 0 if absent. */
uintptr_t gt_dynamic_value(const gt_object *object, int64_t tag);
const void *gt_dynamic_table(const gt_object *object, int64_t tag);

/* Whether an entry with this tag, such as DT_SONAME or DT_NEEDED, has this name. */
bool gt_names(const gt_object *object, int64_t tag, const char *name);

/* NULL unless the object itself exports `name`. */
const ElfW(Sym) * gt_definition(const gt_object *object, const char *name);

#endif
