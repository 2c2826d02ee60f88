/* A stray is a record that no launch awaits. A later twin of its launch would take it, and so put
 * all that follow out of step.
 *
 * Only a forced flush gets rid of strays, and that also costs a running launch its record, which is
 * the one sign of its end. So once there may be any, events time new launches until all the awaited
 * ones have ended.
 */
#ifndef GT_CUPTI_STRAYS_H
#define GT_CUPTI_STRAYS_H

#include "rounds.h"

/* These three are for any thread, and do not block. */
void gt_expect_strays(void);
bool gt_may_have_strays(void);
/* False while there is no point in trying gt_clear_strays. */
bool gt_may_clear_strays(void);

/* These need the session's lock. */

/* Returns whether there are none now. */
bool gt_clear_strays(void);

/* Give it each of the ticker's rounds. Returns false if another profiler has the records. */
bool gt_watch_for_strays(struct gt_round round);

#endif
