/* The life of the one thread trace: armed, followed, and released however it ends. */
#include "core/calls.h"
#include "trace_offer.h"

enum {
    PATIENCE_S = 10,
    LAST_TRIES = 50,
};

/* Held while the calls' thread uses the runtime, and never while it waits for the command. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool attached;

static const char runtime_gone[] = "the process ended or shut its GPU runtime down before the "
                                   "trace was saved; trace a kernel while more work is to come";

static const char *mark_and_arm(void)
{
    gt_trace.marked_only = gt_load(&gt_trace.wanted_only);
    const char *failure = gt_hsa_trace_mark(gt_trace.marked_only);
    if (!failure)
        gt_store_release(&gt_trace.stage, GT_TRACE_READY);
    return failure;
}

/* With the lock held. Returns false if the GPU may yet use the buffers,
 * unless `last_chance`, which then gives them up. */
static bool release(bool last_chance)
{
    gt_hsa_escort_switch(GT_HSA_ESCORT_TRACE, false);
    enum gt_trace_stage reached = gt_hsa_trace_hold();
    bool in_use = reached == GT_TRACE_QUEUED &&
                  gt_load_acquire(&gt_trace.carrier) != GT_TRACE_DESTROYED &&
                  gt_hsa_trace_hardware() != GT_TRACE_STOPPED;
    if (in_use && !last_chance)
        return false;
    if (reached != GT_TRACE_IDLE)
        gt_hsa_trace_free(in_use);
    if (reached == GT_TRACE_QUEUED)
        gt_hsa_escort_release(gt_trace.kernel_device);
    gt_store(&gt_trace.carrier, NULL);
    gt_store(&gt_trace.stage, GT_TRACE_IDLE);
    return true;
}

const char *gt_hsa_trace_arm(const struct gt_trace_request *request, const struct gt_op *kernel)
{
    const char *failure;
    pthread_mutex_lock(&lock);
    if (!gt_load(&attached)) {
        failure = runtime_gone;
    } else if (!release(false)) {
        failure = "another trace is under way, of a kernel that has not ended; see 'gputap status'";
    } else {
        gt_trace.refusals = 0;
        gt_store(&gt_trace.wanted_only, 0);
        gt_store(&gt_trace.passed_over, NULL);
        gt_store(&gt_trace.kernel_name, kernel->name);
        gt_store(&gt_trace.kernel_device, kernel->device);
        gt_store(&gt_trace.stage, GT_TRACE_HELD);
        gt_hsa_escort_switch(GT_HSA_ESCORT_TRACE, true);
        failure = gt_hsa_trace_make(request, kernel->device) ?: mark_and_arm();
    }
    pthread_mutex_unlock(&lock);
    return failure;
}

static const char *follow(struct gt_trace_news *news, struct gt_trace_result *result)
{
    enum gt_trace_stage reached = gt_load_acquire(&gt_trace.stage);
    if (reached == GT_TRACE_IDLE || !gt_load(&attached))
        return runtime_gone;
    news->passed_over = gt_load(&gt_trace.passed_over);
    if (reached != GT_TRACE_QUEUED) {
        bool stale =
            gt_hsa_code_has_changed() || gt_load(&gt_trace.wanted_only) != gt_trace.marked_only;
        return stale && gt_hsa_trace_hold() == GT_TRACE_HELD ? mark_and_arm() : NULL;
    }
    news->launched = true;
    news->launch = gt_trace.launch;
    bool orphaned = gt_load_acquire(&gt_trace.carrier) == GT_TRACE_DESTROYED;
    if (gt_hsa_trace_hardware() != GT_TRACE_STOPPED)
        return orphaned ? "the kernel's queue was destroyed before its trace had ended; try again"
                        : NULL;
    news->ended = true;
    result->flags = gt_trace.marked_only ? GT_TRACE_OWN_CODE_ONLY : 0;
    const char *failure = gt_hsa_trace_read(result);
    release(false);
    return failure;
}

const char *gt_hsa_trace_follow(struct gt_trace_news *news, struct gt_trace_result *result)
{
    pthread_mutex_lock(&lock);
    const char *failure = follow(news, result);
    pthread_mutex_unlock(&lock);
    return failure;
}

bool gt_hsa_trace_tidy(void)
{
    pthread_mutex_lock(&lock);
    bool waiting = gt_load(&attached) && !release(false);
    pthread_mutex_unlock(&lock);
    gt_hsa_code_forget();
    return waiting;
}

static void attach(void)
{
    /* Or a first call could come while the runtime's own exit handlers take it apart. */
    static bool registered;
    if (!gt_exchange(&registered, true))
        gt_hsa_escort_poll_before_exit();
    gt_store_release(&attached, true);
    gt_answer_calls(gt_hsa_trace_converse, gt_hsa_trace_tidy);
}

/* Takes the lock once the calls' thread is out of the runtime. That thread may be waiting for the
 * dynamic linker, whose lock this one may hold, hence the bound. */
static bool shut_out_calls(void)
{
    gt_store(&attached, false);
    struct timespec deadline = gt_a_second_from_now();
    deadline.tv_sec += PATIENCE_S;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

static void detach(void)
{
    if (shut_out_calls()) {
        /* A program that has waited for its last kernel has not waited for our stop packet. */
        for (int tries = 1; !release(tries == LAST_TRIES); tries++)
            gt_sleep_ns(GT_MILLISECOND);
        pthread_mutex_unlock(&lock);
    }
    gt_hsa_code_unloaded(0);
}

static void leave(void)
{
    if (shut_out_calls())
        pthread_mutex_unlock(&lock);
}

/* The calls' thread watches the trace's signal. */
static bool poll_nothing(void)
{
    return false;
}

const struct gt_hsa_escort_client gt_hsa_trace_client = {
    .attach = attach,
    .detach = detach,
    .offer = gt_hsa_trace_offer,
    .poll = poll_nothing,
    .forget_queue = gt_hsa_trace_forget_queue,
    .leave = leave,
};
