/* The way in for code that is linked to the driver, and so looks nothing up.
 *
 * To export the driver's symbols would capture every other library's use of those names. So the
 * loader binds as it would without us, and the slots that lead to the driver are then redirected.
 */
#ifndef GT_CUDA_LINKED_H
#define GT_CUDA_LINKED_H

#include "binding.h"

/* Redirects the objects loaded since the last call. With none, it takes two uncontended locks. */
void gt_redirect_linked(void);

/* The same, for a thread of ours that will try again. */
void gt_try_redirecting_linked(void);

/* The same, for a program that is about to look something up in `handle`. May change dlerror. */
void gt_redirect_before_lookup(void *handle);

/* The driver's function, if the object at `caller` is linked to it and can find no other. */
void *gt_linked_function(const void *caller, const struct gt_entry *entry);

#endif
