#include "gate.h"

#include "ticker.h"

#define PATIENCE_NS (2 * GT_MILLISECOND)

/* Never held across a call to the driver, whose own locks may be what a shut gate is holding up.
 * For the same reason the watchdog has a thread to itself. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_gate *shut;
static bool stopped;
uint32_t gt_gate_vetoes;

static void open_at(struct gt_gate **link)
{
    gt_store_release((*link)->word, (*link)->opens_at);
    *link = (*link)->next_shut;
}

static bool open_overdue(void)
{
    pthread_mutex_lock(&lock);
    for (struct gt_gate **link = &shut; *link;) {
        if (stopped || gt_now_ns() - (*link)->shut_ns >= PATIENCE_NS)
            open_at(link);
        else
            link = &(*link)->next_shut;
    }
    bool watching = shut != NULL;
    pthread_mutex_unlock(&lock);
    return watching;
}

static struct gt_ticker watchdog = {
    .name = "gputap-gates",
    .period_ns = PATIENCE_NS,
    .tick = open_overdue,
};

bool gt_gates_start(void)
{
    return gt_ticker_start(&watchdog);
}

void gt_gates_stop(void)
{
    pthread_mutex_lock(&lock);
    stopped = true;
    pthread_mutex_unlock(&lock);
    open_overdue();
}

bool gt_gate_shut(struct gt_gate *gate, CUstream stream)
{
    pthread_mutex_lock(&lock);
    bool allowed = !stopped && !gt_load(&gt_gate_vetoes);
    if (allowed) {
        gate->opens_at++;
        gate->shut_ns = gt_now_ns();
        gate->next_shut = shut;
        shut = gate;
    }
    pthread_mutex_unlock(&lock);
    if (!allowed)
        return false;
    gt_ticker_wake(&watchdog);
    if (gt_driver.cuStreamWaitValue32(stream, gate->word_on_device, gate->opens_at,
                                      CU_STREAM_WAIT_VALUE_GEQ) == CUDA_SUCCESS)
        return true;
    gt_gate_open(gate);
    return false;
}

bool gt_gate_open(struct gt_gate *gate)
{
    pthread_mutex_lock(&lock);
    struct gt_gate **link = &shut;
    while (*link && *link != gate)
        link = &(*link)->next_shut;
    bool held = *link != NULL;
    if (held)
        open_at(link);
    pthread_mutex_unlock(&lock);
    return held;
}
