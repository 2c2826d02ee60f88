#include "strays.h"

#include "core/producer.h"
#include "notes.h"

static bool expected, unfinished;

void gt_expect_strays(void)
{
    gt_store(&expected, true);
}

bool gt_may_have_strays(void)
{
    return gt_load(&expected);
}

bool gt_may_clear_strays(void)
{
    return !gt_load(&unfinished);
}

/* A launch that has only just been entered loses its record too, and must not take another's. */
static bool force_records_out(void)
{
    bool any_came = gt_take_all_records();
    gt_write_off_records();
    return any_came;
}

bool gt_clear_strays(void)
{
    if (!gt_may_have_strays())
        return true;
    gt_store(&unfinished, gt_take_records().unfinished);
    if (unfinished)
        return false;
    force_records_out();
    gt_store(&expected, false);
    return true;
}

bool gt_watch_for_strays(struct gt_round round)
{
    if (round.held_back || round.silent || gt_load(&gt_current_level) != GT_LEVEL_FULL)
        gt_expect_strays();
    gt_store(&unfinished, round.unfinished);
    /* A long stray is as silent as another profiler, but our buffers come back if it is forced. */
    if (round.silent && (round.unfinished || !force_records_out()))
        return false;
    bool waits = gt_may_have_strays() && round.unfinished;
    gt_note_cupti_unused(waits ? "CUPTI is waiting for an earlier launch to end" : NULL);
    return true;
}
