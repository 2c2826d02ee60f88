/* The producer's life in a process: start, heartbeat, fork and exit. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/flight.h"
#include "core/objects.h"
#include "core/segment.h"
#include "core/thread_context.h"

GT_HOT uint32_t gt_current_level;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_settings settings;
static pid_t owner; /* The process that called gt_start first. */
static enum gt_state worst_state;
static void (*answer_call)(void), (*notice_level)(void), (*look_at_beat)(uint64_t);

bool gt_owns_segment(void)
{
    return gt_active() && getpid() == gt_load(&owner);
}

/* 0 if it asks for none, or has run out. */
static enum gt_level level_of(uint64_t request, uint64_t now_ns)
{
    uint64_t level = request & 0xff, until_ms = request >> 8;
    bool is_level = level >= GT_LEVEL_OFF && level <= GT_LEVEL_FULL;
    bool is_current = until_ms == 0 || now_ns / GT_MILLISECOND < until_ms;
    return is_level && is_current ? level : 0;
}

static enum gt_level requested_level(uint64_t now_ns)
{
    uint64_t request = gt_load_acquire(&gt_segment.header->control.level_request);
    return level_of(request, now_ns) ?: settings.level;
}

/* Not left to the heartbeat: a process that is at full already shows no sign of having heard. */
bool gt_profiler_allowed(void)
{
    const struct gt_control *control = &gt_segment.header->control;
    uint64_t request = gt_load(&control->profiler_request);
    return settings.level == GT_LEVEL_FULL ||
           (request && request == gt_load(&control->level_request) &&
            level_of(request, gt_now_ns()) == GT_LEVEL_FULL);
}

static uint64_t requested_budget_ppm(void)
{
    uint64_t request = gt_load(&gt_segment.header->control.overhead_budget_ppm);
    return request ? gt_min(request, 1000000) : settings.overhead_budget_ppm;
}

/* Returns the time since the last beat. */
static uint64_t beat(void)
{
    struct gt_header *header = gt_segment.header;
    pthread_mutex_lock(&lock);
    uint64_t now_ns = gt_now_ns(), elapsed_ns = now_ns - gt_load(&header->heartbeat_ns);
    if (!gt_counting())
        gt_add(&header->off_ns, elapsed_ns);
    gt_store_release(&header->heartbeat_ns, now_ns);
    enum gt_level level = requested_level(now_ns);
    gt_store_release(&gt_current_level, level);
    gt_store(&header->level, level);
    pthread_mutex_unlock(&lock);
    return elapsed_ns;
}

void gt_on_call_request(void (*answer)(void))
{
    gt_store_release(&answer_call, answer);
}

static void look_for_a_caller(void)
{
    static uint64_t answered;
    uint64_t request = gt_load(&gt_segment.header->control.call_request);
    void (*answer)(void) = gt_load_acquire(&answer_call);
    if (answer && request && request != answered) {
        answered = request;
        answer();
    }
}

void gt_on_level_change(void (*notice)(void))
{
    gt_store_release(&notice_level, notice);
}

static void tell_of_a_change(uint32_t earlier_level)
{
    void (*notice)(void) = gt_load_acquire(&notice_level);
    if (notice && gt_load(&gt_current_level) != earlier_level)
        notice();
}

void gt_on_beat(void (*look)(uint64_t elapsed_ns))
{
    gt_store_release(&look_at_beat, look);
}

static void *keep_beating(void *unused)
{
    for (;;) {
        gt_sleep_ns(GT_HEARTBEAT_NS);
        uint32_t level = gt_load(&gt_current_level);
        uint64_t elapsed_ns = beat();
        gt_sampler_adapt(gt_max(elapsed_ns, GT_HEARTBEAT_NS), requested_budget_ppm());
        tell_of_a_change(level);
        look_for_a_caller();
        gt_find_publishers(0);
        if (gt_load_acquire(&look_at_beat))
            gt_load (&look_at_beat)(elapsed_ns);
        /* The application's last thread has left by pthread_exit, which but for ours would have
         * ended the process in just this way. */
        if (gt_only_our_threads_remain())
            exit(0);
    }
    return unused;
}

__attribute__((destructor)) static void beat_at_exit(void)
{
    if (!gt_owns_segment())
        return;
    gt_store(&gt_segment.header->life, GT_LIFE_EXITED);
    beat();
}

static void stand_down_in_child(void)
{
    GT_KEEP_ERRNO;
    gt_objects_after_fork();
    if (gt_exchange(&gt_current_level, 0))
        gt_segment_detach();
}

static void start(const char *source, uint32_t sample_cost_ns)
{
    if (!gt_is_enabled())
        return;
    settings = gt_read_settings();
    /* Before the segment exists, so that no fork can find it unprepared. */
    if (!gt_on_fork(gt_objects_before_fork, gt_objects_after_fork, stand_down_in_child)) {
        gt_warn("not tracing: the hook needs glibc");
        return;
    }
    if (!gt_segment_create(&settings, source))
        return;
    gt_store(&gt_segment.header->life, GT_LIFE_RUNNING);
    gt_sampler_init(sample_cost_ns, settings.overhead_budget_ppm);
    gt_find_publishers(2 * GT_HEARTBEAT_NS); /* So that the first launch has its span. */
    pthread_t heartbeat;
    if (gt_spawn(&heartbeat, "gputap-beat", keep_beating, NULL))
        gt_store_release(&gt_current_level, settings.level);
    else
        gt_degrade(GT_STATE_ASIDE, "not tracing: cannot start a thread; raise the limit on tasks");
}

bool gt_start(const char *source, uint32_t sample_cost_ns)
{
    static bool settled;
    if (gt_likely(gt_load_acquire(&settled)))
        return gt_active();
    GT_KEEP_ERRNO;
    /* A child forked in the middle of its parent's start would wait for the lock for ever. */
    pid_t self = getpid(), first = 0;
    if (!gt_swap_if(&owner, &first, self) && first != self)
        return false;
    pthread_mutex_lock(&lock);
    if (!gt_load(&settled))
        start(source, sample_cost_ns);
    gt_store_release(&settled, true);
    pthread_mutex_unlock(&lock);
    return gt_active();
}

void gt_degrade(enum gt_state state, const char *reason)
{
    static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
    gt_warn("%s", reason);
    if (!gt_segment.header || getpid() != gt_load(&owner))
        return;
    pthread_mutex_lock(&state_lock);
    if (state > worst_state) {
        worst_state = state;
        gt_store_release(&gt_segment.header->reason, gt_string(reason, strlen(reason)));
        gt_store_release(&gt_segment.header->state, state);
    }
    pthread_mutex_unlock(&state_lock);
}

void gt_note(enum gt_note slot, const char *text)
{
    gt_store_release(&gt_segment.header->notes[slot], text ? gt_string(text, strlen(text)) : 0);
}
