#include "device_clock.h"

#include <stdlib.h>
#include <string.h>

#include "timers.h"

/* The clocks drift apart by some microseconds a second. */
#define PROBE_INTERVAL_NS (250 * GT_MILLISECOND)
/* A probe that took longer was held up, and says little about when it ran. */
#define PROMPT_NS (100 * GT_MICROSECOND)
/* By this age, drift and rounding have made a prompt anchor no better than a late one. */
#define STALE_NS (30 * GT_SECOND)

enum {
    FIRST_READINGS = 5,
};

static bool between(CUevent first, CUevent second, int64_t *ns)
{
    float ms;
    if (gt_driver.cuEventElapsedTime(&ms, first, second) != CUDA_SUCCESS ||
        !(ms > -1e12f && ms < 1e12f))
        return false;
    *ns = (int64_t)(ms * 1e6);
    return true;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void calibrate(struct gt_device_clock *clock, uint64_t reading_ns)
{
    clock->readings_ns[clock->readings++ % GT_PROBE_READINGS] = reading_ns;
    size_t count = gt_min(clock->readings, GT_PROBE_READINGS);
    uint64_t sorted[GT_PROBE_READINGS];
    memcpy(sorted, clock->readings_ns, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    /* An empty pair holds one hand-over, from event to event. A launch between them makes two. */
    clock->excess_ns = 2 * sorted[(count - 1) / 2];
}

static void learn(struct gt_device_clock *clock, uint64_t seen_ns)
{
    struct gt_timer *probe = clock->probe;
    int64_t pair_ns;
    if (!between(probe->begin, probe->end, &pair_ns) || pair_ns < 0)
        return;
    calibrate(clock, pair_ns);
    bool prompt = seen_ns - probe->opened_ns <= PROMPT_NS;
    if (prompt || !clock->anchor_ns || seen_ns - clock->anchor_ns > STALE_NS) {
        clock->probe = clock->anchor;
        clock->anchor = probe;
        clock->anchor_ns = prompt ? probe->opened_ns : seen_ns - pair_ns;
    }
}

/* Our stream may share a hardware queue with the program's, so a probe can take as long as the
 * program's work does. It is then left running, and looked at again next time. */
static bool probe(struct gt_device_clock *clock, uint64_t patience_ns)
{
    if (!clock->probing)
        clock->probing = gt_timer_start(clock->probe, clock->stream) &&
                         gt_timer_stop(clock->probe) == GT_BRACKET_TIGHT;
    if (!clock->probing)
        return false;
    CUresult result;
    uint64_t deadline_ns = gt_now_ns() + patience_ns;
    while ((result = gt_driver.cuEventQuery(clock->probe->end)) == CUDA_ERROR_NOT_READY)
        if (gt_now_ns() > deadline_ns)
            return false;
    clock->probing = false;
    clock->probed_ns = gt_now_ns();
    if (result == CUDA_SUCCESS)
        learn(clock, clock->probed_ns);
    return result == CUDA_SUCCESS;
}

bool gt_refresh_clock(struct gt_device_clock *clock, uint64_t patience_ns)
{
    if (gt_now_ns() - clock->probed_ns >= PROBE_INTERVAL_NS || clock->readings < FIRST_READINGS)
        for (int i = 0; i < FIRST_READINGS; i++)
            if (!probe(clock, patience_ns) || clock->readings >= FIRST_READINGS)
                break;
    return clock->anchor_ns != 0;
}

bool gt_read_clock(const struct gt_device_clock *clock, struct gt_timer *timer)
{
    int64_t pair_ns, since_anchor_ns;
    if (!between(timer->begin, timer->end, &pair_ns) ||
        !between(clock->anchor->begin, timer->begin, &since_anchor_ns))
        return false;
    uint64_t now_ns = gt_now_ns();
    uint64_t window_ns = now_ns - timer->opened_ns;
    /* The allowance is for the clocks' different rates. */
    if (pair_ns <= 0 || (uint64_t)pair_ns > window_ns + window_ns / 100)
        return false;
    /* The excess is an estimate, and must not make the shortest kernels look free. By CUPTI, they
     * take about a quarter of their pair. */
    uint64_t excess_ns = gt_min(clock->excess_ns, pair_ns - pair_ns / 4);
    uint64_t duration_ns = gt_min(pair_ns - excess_ns, window_ns);

    /* Whatever the anchor says, the launch ran after its gate opened and before now. */
    uint64_t begin_ns = clock->anchor_ns + since_anchor_ns + excess_ns / 2;
    timer->record.begin_ns = gt_min(gt_max(begin_ns, timer->opened_ns), now_ns - duration_ns);
    timer->record.end_ns = timer->record.begin_ns + duration_ns;
    timer->record.launch.complete_ns = now_ns;
    return true;
}
