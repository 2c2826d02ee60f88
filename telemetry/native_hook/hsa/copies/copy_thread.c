/* The thread that looks in on timed copies, and forwards those by proxy.
 *
 * It is not the runtime's thread for signal handlers, which the application's callbacks can block.
 * It goes on through exit, since an exit handler may wait for a copy.
 */
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "copies.h"

/* While it forwards, it pauses for a small part of the time since the last copy by proxy began. */
#define SHORTEST_FORWARDING_PAUSE_NS (10 * GT_MICROSECOND)
#define LONGEST_FORWARDING_PAUSE_NS (200 * GT_MICROSECOND)
#define FORWARDING_PAUSE_DIVISOR 64
#define COLLECTING_PAUSE_NS (4 * GT_MILLISECOND)
/* Only to see the level change. */
#define IDLE_PAUSE_NS (100 * GT_MILLISECOND)

/* The most that the thread knows to be going on. It sleeps on this, and a new copy raises it. */
static uint32_t known_activity;
static uint64_t last_proxy_ns;

static uint64_t pause_for(enum gt_copy_activity activity)
{
    if (activity != GT_COPIES_FORWARDING)
        return activity == GT_COPIES_IN_PLACE ? COLLECTING_PAUSE_NS : IDLE_PAUSE_NS;
    uint64_t since_ns = gt_load_acquire(&last_proxy_ns);
    uint64_t pause_ns = (gt_now_ns() - since_ns) / FORWARDING_PAUSE_DIVISOR;
    return gt_min(gt_max(pause_ns, SHORTEST_FORWARDING_PAUSE_NS), LONGEST_FORWARDING_PAUSE_NS);
}

static void *run(void *unused)
{
    (void)unused;
    prctl(PR_SET_TIMERSLACK, 1000, 0, 0, 0); /* Otherwise each pause takes 50 us more. */
    enum gt_copy_activity last = GT_COPIES_IDLE;
    for (uint64_t collected_ns = 0;;) {
        uint64_t now_ns = gt_now_ns();
        bool all = now_ns - collected_ns >= COLLECTING_PAUSE_NS;
        if (all)
            collected_ns = now_ns;
        /* Lowered before the look, so that a copy which the look misses raises it again. */
        gt_exchange(&known_activity, GT_COPIES_IDLE);
        enum gt_copy_activity found = gt_copy_timers_collect(all);
        /* One more round before a long pause, or a run of copies would wake us for each. */
        uint32_t activity = found == GT_COPIES_IDLE && last != found ? GT_COPIES_IN_PLACE : found;
        last = found;
        uint32_t expected = GT_COPIES_IDLE;
        if (!gt_swap_if(&known_activity, &expected, activity))
            activity = gt_max(activity, expected);
        /* No shorter than the look took, so that submitting threads get their share of the lock. */
        uint64_t look_ns = gt_min(gt_now_ns() - now_ns, LONGEST_FORWARDING_PAUSE_NS);
        struct timespec pause = {.tv_nsec = gt_max(pause_for(activity), look_ns)};
        syscall(SYS_futex, &known_activity, FUTEX_WAIT_PRIVATE, expected ? expected : activity,
                &pause, NULL, 0);
    }
    return NULL;
}

void gt_copy_thread_wake(enum gt_copy_activity activity)
{
    if (activity == GT_COPIES_FORWARDING)
        gt_store_release(&last_proxy_ns, gt_now_ns());
    /* A stale value is no danger: the timers' lock orders this after the thread's last look. */
    uint32_t known = gt_load(&known_activity);
    while (known < activity) {
        if (gt_swap_if(&known_activity, &known, activity)) {
            syscall(SYS_futex, &known_activity, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
            return;
        }
    }
}

/* Copies that begin after this are not timed, since nothing would be left to record them. */
static void collect_at_exit(void)
{
    /* The lock may be this thread's own, if it exits from a signal handler. */
    struct timespec deadline = gt_a_second_from_now();
    if (!gt_owns_segment() || pthread_mutex_timedlock(&gt_copy_lock, &deadline) != 0)
        return;
    gt_copy_timers_stop();
    pthread_mutex_unlock(&gt_copy_lock);
    gt_copy_timers_collect(true);
}

/* With the lock held. */
bool gt_copy_thread_start(void)
{
    static bool started;
    pthread_t thread;
    if (!started && (started = gt_spawn(&thread, "gputap-copies", run, NULL)))
        atexit(collect_at_exit);
    return started;
}
