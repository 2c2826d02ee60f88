/* One round of taking CUPTI's records to the segment. For whoever holds the session's lock. */
#ifndef GT_CUPTI_ROUNDS_H
#define GT_CUPTI_ROUNDS_H

#include "base.h"

struct gt_round {
    bool awaited;    /* Some record has yet to come. */
    bool unfinished; /* Its launch is not known to have ended. */
    bool held_back;  /* Many records have long been waiting behind one. */
    bool silent;     /* Work has ended, and CUPTI has long had nothing to say to us. */
};

struct gt_round gt_take_records(void);

/* Call after that, to get every buffer back. What is still running will never have a time. Returns
 * whether any came. */
bool gt_take_all_records(void);

/* Counts all that is awaited as lost, without calling CUPTI. Returns whether some launch is still
 * in the driver, and so needs another call. */
bool gt_write_off_records(void);

#endif
