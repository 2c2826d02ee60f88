/* A slot is a word in which the loader puts the address of something that an object imports. */
#ifndef GT_CUDA_SLOTS_H
#define GT_CUDA_SLOTS_H

#include "core/objects.h"

struct gt_slot {
    const char *symbol;
    void **word;
    bool may_be_lazy;
};

/* Visits slots until `visit` returns false, and returns whether it never did. */
bool gt_each_slot(const gt_object *object, bool (*visit)(const gt_object *, struct gt_slot, void *),
                  void *argument);

/* Whether the loader, on this thread or another, has yet to fill and protect the slots. */
bool gt_still_relocating(const gt_object *object);

/* Does nothing if the slot no longer holds `expected`, or cannot be made writable. */
void gt_replace_slot(const gt_object *object, void **word, void *expected, void *replacement);

#endif
