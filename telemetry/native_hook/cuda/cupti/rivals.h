/* Notices another profiler just before it first uses CUPTI, however it reaches it.
 *
 * CUPTI would let it take over unannounced, but would put its first records in a buffer of ours,
 * and hand it that buffer. */
#ifndef GT_CUPTI_RIVALS_H
#define GT_CUPTI_RIVALS_H

#include "core/objects.h"

/* Redirects the calls with which a profiler begins, if `object` is linked to CUPTI. This is done at
 * every level, since CUPTI cannot be asked later who has its records. For use while objects are
 * held. Returns false if it is too early. */
bool gt_redirect_rival(const gt_object *object);

/* For a program that is about to look `symbol` up. */
void gt_cupti_before_lookup(const char *symbol);

#endif
