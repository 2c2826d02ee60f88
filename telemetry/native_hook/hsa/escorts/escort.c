/* Shares dispatches and devices among the clients that escort kernels. */
#include "escort.h"

#include <stdlib.h>

#include "hsa/counters/counters.h"

enum {
    MAX_EXIT_HANDLERS = 2 * GT_MAX_DEVICES,
};

static const struct gt_hsa_escort_client *const clients[GT_HSA_ESCORT_ROLES] = {
    [GT_HSA_ESCORT_TRACE] = &gt_hsa_trace_client,

    [GT_HSA_ESCORT_COUNTERS] = &gt_hsa_counters,
};

#define FOR_EACH_ROLE(role)                                                                        \
    for (unsigned role = 0; role < GT_HSA_ESCORT_ROLES; role++)                                    \
        if (clients[role])

uint32_t gt_hsa_escorting; /* A bit for each role. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool attached, exiting, enabler_in_use;
static bool claimed[GT_MAX_DEVICES];

void gt_hsa_escort_switch(enum gt_hsa_escort_role role, bool on)
{
    if (on)
        __atomic_fetch_or(&gt_hsa_escorting, 1u << role, __ATOMIC_RELEASE);
    else
        __atomic_fetch_and(&gt_hsa_escorting, ~(1u << role), __ATOMIC_RELEASE);
}

bool gt_hsa_escort_is_outranked(enum gt_hsa_escort_role role)
{
    return gt_load(&gt_hsa_escorting) & ((1u << role) - 1);
}

bool gt_hsa_escort_claim(enum gt_hsa_escort_role role, uint32_t device)
{
    return !gt_hsa_escort_is_outranked(role) && !gt_exchange(&claimed[device], true);
}

void gt_hsa_escort_release(uint32_t device)
{
    gt_store_release(&claimed[device], false);
}

uint32_t gt_hsa_escort_enable(struct gt_traced_queue *queue, struct gt_hsa_packet *packet)
{
    if (queue->escorted->enabled)
        return 0;
    const struct gt_hsa_packet *enabler = gt_aql_enabler(queue->agent);
    if (enabler && !gt_hsa_make_room(queue, 1))
        return 0;
    queue->escorted->enabled = true;
    if (enabler)
        *packet = *enabler;
    return enabler != NULL;
}

struct gt_hsa_escort gt_hsa_escort(struct gt_traced_queue *queue,
                                   const struct gt_hsa_packet *dispatch, struct gt_op *op)
{
    GT_KEEP_ERRNO;
    struct gt_hsa_escort escort = {0};
    if (!queue->escorted)
        queue->escorted = calloc(1, sizeof *queue->escorted);
    uint32_t on = queue->escorted && !gt_load(&exiting) ? gt_load_acquire(&gt_hsa_escorting) : 0;
    FOR_EACH_ROLE(role)
    {
        if (on >> role & 1 && !escort.before_count && !escort.after_count)
            escort = clients[role]->offer(queue, dispatch, op);
    }
    return escort;
}

/* With the lock held. */
static bool poll_clients(void)
{
    bool waiting = false;
    FOR_EACH_ROLE(role)
    {
        waiting |= attached && !exiting && clients[role]->poll();
    }
    return waiting;
}

bool gt_hsa_escorts_poll(void)
{
    pthread_mutex_lock(&lock);
    bool waiting = poll_clients();
    pthread_mutex_unlock(&lock);
    return waiting;
}

static void poll_at_exit(void)
{
    /* The lock may be this thread's own, if it exits from a signal handler. */
    struct timespec deadline = gt_a_second_from_now();
    if (gt_load(&exiting) || !gt_owns_segment() || pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    poll_clients();
    gt_store(&exiting, true);
    FOR_EACH_ROLE(role)
    {
        if (attached && clients[role]->leave)
            clients[role]->leave();
    }
    pthread_mutex_unlock(&lock);
}

/* Exit handlers run newest first. */
void gt_hsa_escort_poll_before_exit(void)
{
    static uint64_t calls;
    if (gt_add(&calls, 1) < MAX_EXIT_HANDLERS)
        atexit(poll_at_exit);
}

void gt_hsa_escorts_forget_queue(struct gt_traced_queue *queue)
{
    if (!queue->escorted)
        return;
    pthread_mutex_lock(&lock);
    FOR_EACH_ROLE(role)
    {
        if (!exiting)
            clients[role]->forget_queue(queue);
    }
    if (!queue->retired) {
        free(queue->escorted);
        queue->escorted = NULL;
    } else if (gt_load(&queue->progress->finished) < gt_queue_position(queue->progress)) {
        enabler_in_use = true;
    }
    pthread_mutex_unlock(&lock);
}

void gt_hsa_attach_escorts(void)
{
    if (gt_load(&exiting))
        return;
    FOR_EACH_ROLE(role)
    {
        clients[role]->attach();
    }
    pthread_mutex_lock(&lock);
    attached = true;
    pthread_mutex_unlock(&lock);
}

void gt_hsa_detach_escorts(void)
{
    pthread_mutex_lock(&lock);
    FOR_EACH_ROLE(role)
    {
        if (!exiting)
            clients[role]->detach();
    }
    gt_store(&gt_hsa_escorting, 0);
    for (uint32_t device = 0; device < GT_MAX_DEVICES; device++)
        gt_hsa_escort_release(device);
    gt_aql_detach(enabler_in_use);
    attached = enabler_in_use = false;
    pthread_mutex_unlock(&lock);
}
