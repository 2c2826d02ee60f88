/* Finds CUPTI and loads it, for good. */
#ifndef GT_CUPTI_LIBRARY_H
#define GT_CUPTI_LIBRARY_H

#include "abi.h"
#include "base.h"

extern struct gt_cupti {
    void *handle;
#define GT_CUPTI_MEMBER(name, parameters) int(*name) parameters;
    GT_CUPTI_CALLS(GT_CUPTI_MEMBER)
} gt_cupti;

/* False if GPUTAP_CUPTI forbids it. */
bool gt_cupti_is_on(void);

/* Fills `library` and returns NULL, or returns why not. Calls none of it. It takes the loader's
 * lock, so hold no other. */
const char *gt_find_cupti(struct gt_cupti *library);

#endif
