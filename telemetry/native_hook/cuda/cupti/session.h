/* When CUPTI is in use. Once attached it is never finalised, since that crashes programs. */
#ifndef GT_CUPTI_SESSION_H
#define GT_CUPTI_SESSION_H

#include "base.h"

/* For a launch at GT_LEVEL_FULL: whether CUPTI is to time it. Attaches and switches on as needed,
 * or has `status` say why not. */
bool gt_cupti_records(void);

/* Call after entering a launch in the ledger. */
void gt_cupti_has_work(void);

/* Another profiler is about to use CUPTI, which it finds as if we never had. It is for good, and
 * may come at any time, even before the process is traced. */
void gt_cupti_give_way(void);

#endif
