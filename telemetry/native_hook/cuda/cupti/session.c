#include "session.h"

#include <stdlib.h>

#include "activity.h"
#include "cuda/capture.h"
#include "cuda/linked.h"
#include "cuda/ticker.h"
#include "library.h"
#include "notes.h"
#include "strays.h"
#include "switches.h"

enum state {
    UNTRIED,
    PAUSED, /* Attached, with its records switched off. */
    RECORDING,
    RETIRED,
};

enum {
    /* Recording slows every launch, so it cannot wait for a kernel that runs on and on. */
    MAX_ROUNDS_AFTER_FULL = 100,
};

static uint32_t state;
static bool wanted_by_another, exiting;
/* For changes of `state`, the ledger, and CUPTI's activity calls. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

/* Its holder may be stuck in the driver, and then it is not waited for twice. */
static bool take_lock(void)
{
    static bool stuck;
    struct timespec deadline = gt_a_second_from_now();
    int error =
        gt_load(&stuck) ? pthread_mutex_trylock(&lock) : pthread_mutex_timedlock(&lock, &deadline);
    gt_store(&stuck, error != 0 && error != EDEADLK);
    return error == 0;
}

static void retire(const char *why)
{
    gt_store_release(&state, RETIRED);
    gt_stop_lending();
    gt_note_cupti_unused(why);
}

static bool is_time_to_pause(struct gt_round round)
{
    static uint64_t rounds_after_full;
    bool at_full = gt_load(&gt_current_level) == GT_LEVEL_FULL;
    rounds_after_full = at_full ? 0 : rounds_after_full + 1;
    return !at_full && (!round.awaited || rounds_after_full > MAX_ROUNDS_AFTER_FULL);
}

/* A profiler that has come unannounced has the switches too, so they are left as they are. */
static bool work(void)
{
    if (state != RETIRED && gt_load(&wanted_by_another))
        retire(GT_CUPTI_TAKEN);
    if (state == RETIRED)
        return gt_write_off_records();
    GT_RELAX_CAPTURE_MODE;
    struct gt_round round = gt_take_records();
    if (!gt_watch_for_strays(round)) {
        retire(GT_CUPTI_TAKEN);
    } else if (state == RECORDING && is_time_to_pause(round)) {
        gt_store_release(&state, PAUSED);
        gt_switch_records_off();
    }
    return round.awaited || state == RECORDING;
}

static bool tick(void)
{
    gt_try_redirecting_linked();
    pthread_mutex_lock(&lock);
    bool more = !gt_load(&exiting) && work();
    pthread_mutex_unlock(&lock);
    return more;
}

static struct gt_ticker ticker = {
    .name = "gputap-cupti",
    .period_ns = 20 * GT_MILLISECOND,
    .tick = tick,
};

/* Registered after CUPTI's and the runtime's own exit handlers, so it runs before them. What is
 * still awaited, the collector counts as unfinished. */
static void stop(void)
{
    gt_store(&exiting, true);
    if (!gt_owns_segment() || !take_lock())
        return;
    if (gt_exchange(&state, RETIRED) == RETIRED) {
        gt_write_off_records();
    } else {
        GT_RELAX_CAPTURE_MODE;
        gt_take_records();
        gt_take_all_records();
    }
    pthread_mutex_unlock(&lock);
}

static void attach(const struct gt_cupti *library)
{
    gt_cupti = *library;
    int result = gt_claim_cupti();
    if (result != GT_CUPTI_SUCCESS) {
        retire(gt_cupti_refusal(result));
        return;
    }
    gt_note_cupti_attached();
    gt_compare_clocks();
    if (atexit(stop) == 0 && gt_ticker_start(&ticker))
        gt_store_release(&state, PAUSED);
    else
        retire("the thread that reads CUPTI's records could not be started");
}

static void resume(void)
{
    int result = gt_switch_records_on();
    if (result == GT_CUPTI_SUCCESS)
        gt_store_release(&state, RECORDING);
    else
        retire(gt_cupti_refusal(result));
    gt_ticker_wake(&ticker);
}

/* Whether there is a reason not to attach that may pass. */
static bool must_wait(void)
{
    static const char *noted;
    const char *why = NULL;
    if (!gt_profiler_allowed())
        why = "CUPTI is loaded only on request; see 'gputap level full --cupti'";
    else if (gt_load(&gt_open_captures))
        why = "CUPTI is not loaded while a graph is being captured";
    if (why && why != gt_load(&noted) && take_lock()) {
        gt_store(&noted, why);
        if (state == UNTRIED)
            gt_note_cupti_unused(why);
        pthread_mutex_unlock(&lock);
    }
    return why;
}

/* The ticker may be held up for all of a short spell at another level. */
static void notice_level(void)
{
    if (gt_load(&state) == RECORDING && gt_load(&gt_current_level) != GT_LEVEL_FULL)
        gt_expect_strays();
    gt_refresh_cupti_note();
}

/* On the launching thread, so that no launch of its own falls between events and CUPTI. */
GT_RARE static bool start_recording(void)
{
    struct gt_cupti library;
    const char *obstacle = NULL;
    if (gt_load_acquire(&state) == UNTRIED) {
        gt_on_level_change(notice_level);
        if (!gt_cupti_is_on())
            obstacle = "GPUTAP_CUPTI turns CUPTI off";
        else if (must_wait())
            return false;
        else if (!gt_load(&wanted_by_another))
            obstacle = gt_find_cupti(&library);
        gt_redirect_linked();
    }
    if (!take_lock())
        return false;
    GT_RELAX_CAPTURE_MODE;
    if (state != RETIRED && (obstacle || gt_load(&wanted_by_another)))
        retire(obstacle ?: GT_CUPTI_TAKEN);
    if (state == UNTRIED)
        attach(&library);
    bool clear = state != RETIRED && gt_clear_strays();
    if (clear && state == PAUSED)
        resume();
    bool recording = clear && state == RECORDING;
    pthread_mutex_unlock(&lock);
    return recording;
}

bool gt_cupti_records(void)
{
    enum state now = gt_load_acquire(&state);
    if (now == RECORDING && !gt_may_have_strays())
        return true;
    return now != RETIRED && gt_may_clear_strays() && start_recording();
}

void gt_cupti_has_work(void)
{
    gt_ticker_wake(&ticker);
}

void gt_cupti_give_way(void)
{
    GT_KEEP_ERRNO;
    gt_store(&wanted_by_another, true);
    if (gt_load_acquire(&state) == RETIRED || !gt_owns_segment() || !take_lock())
        return;
    if (state == PAUSED || state == RECORDING) {
        GT_RELAX_CAPTURE_MODE;
        gt_store_release(&state, RETIRED);
        gt_switch_records_off();
        gt_take_records();
        gt_take_all_records();
        retire(GT_CUPTI_TAKEN);
        gt_write_off_records();
    }
    pthread_mutex_unlock(&lock);
}
