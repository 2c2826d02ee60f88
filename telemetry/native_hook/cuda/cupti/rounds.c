#include "rounds.h"

#include "ledger.h"
#include "library.h"

/* In rounds and not in time, so that a process that was suspended draws no conclusion. */
enum {
    ROUNDS_OF_SILENCE = 50,
};

#define PATIENCE_NS (5 * GT_SECOND)
/* More than the driver will queue. */
#define SURELY_FINISHED 50000

static struct gt_loans flush(uint32_t flags, void (*visit)(const struct gt_activity *))
{
    uint64_t began_ns = gt_now_ns();
    gt_cupti.cuptiActivityFlushAll(flags);
    struct gt_loans loans = gt_collect_buffers(began_ns);
    gt_admit_awaited();
    gt_compare_clocks();
    for (struct gt_buffer *buffer = loans.returned, *next; buffer; buffer = next) {
        next = buffer->next;
        gt_each_activity(buffer, visit);
        gt_free_buffer(buffer);
    }
    return loans;
}

/* A profiler that registers buffers of its own gets all the records, and nobody is told. But
 * silence is also right while unfinished work holds a buffer that has room for the rest. */
static bool is_silent(const struct gt_loans *loans, const struct gt_review *review)
{
    static uint64_t called_ns, expired, silent_rounds;
    if (loans->called_ns != called_ns)
        expired = silent_rounds = 0;
    called_ns = loans->called_ns;
    expired += review->expired;
    bool unexplained = expired > loans->room + ROUNDS_OF_SILENCE || review->unheard > loans->room ||
                       (review->overdue && !review->unfinished);
    /* At other levels there is recorded work that we do not follow. */
    bool at_full = gt_load(&gt_current_level) == GT_LEVEL_FULL;
    silent_rounds = unexplained && at_full ? silent_rounds + 1 : 0;
    return silent_rounds >= ROUNDS_OF_SILENCE;
}

/* After a forced flush, a record without times is only unfinished. */
static void match_if_timed(const struct gt_activity *activity)
{
    if (activity->begin_ns)
        gt_match_activity(activity);
}

/* One launch that runs on and on, awaited or not, holds back every later record, those of other
 * streams too. */
static bool are_held_back(const struct gt_loans *loans, const struct gt_review *review)
{
    return loans->closed_ns &&
           gt_max(review->waiting_since_ns, loans->closed_ns) + PATIENCE_NS < review->now_ns &&
           (review->overdue > review->unfinished || review->unfinished > SURELY_FINISHED);
}

bool gt_take_all_records(void)
{
    uint64_t began_ns = gt_now_ns();
    struct gt_loans loans = flush(GT_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, match_if_timed);
    gt_review_awaited(&(struct gt_review){.now_ns = gt_now_ns(), .forced = true});
    return loans.called_ns >= began_ns;
}

struct gt_round gt_take_records(void)
{
    uint64_t began_ns = gt_now_ns();
    struct gt_loans loans = flush(0, gt_match_activity);
    struct gt_review review = {
        .now_ns = gt_now_ns(),
        .heard_until_ns = gt_min(began_ns, loans.oldest_ns),
        .held_until_ns = loans.closed_ns,
        .called_ns = loans.called_ns,
    };
    gt_review_awaited(&review);
    return (struct gt_round){
        .awaited = review.unfinished || review.overdue,
        .unfinished = review.unfinished,
        .held_back = are_held_back(&loans, &review),
        .silent = is_silent(&loans, &review),
    };
}

bool gt_write_off_records(void)
{
    for (struct gt_buffer *buffer = gt_collect_buffers(0).returned, *next; buffer; buffer = next) {
        next = buffer->next;
        gt_free_buffer(buffer);
    }
    gt_admit_awaited();
    struct gt_review review = {.now_ns = gt_now_ns(), .giving_up = true};
    gt_review_awaited(&review);
    return review.unfinished;
}
