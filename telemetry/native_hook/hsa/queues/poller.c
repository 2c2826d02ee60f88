/* The thread that looks in on every traced queue. No launch or wait depends on it, so it can take
 * its time, and it lasts as long as the process does. */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "hsa/escorts/escort.h"

#define SHORTEST_PAUSE_NS (2 * GT_MILLISECOND)
#define LONGEST_PAUSE_NS (32 * GT_MILLISECOND)

enum {
    /* Half a second or so, since waking the thread costs a launch a system call. */
    IDLE_ROUNDS_BEFORE_PARKING = 20,
    /* A round that collects this many is followed sooner, which keeps the pool of timers small. */
    MANY_TIMERS = 256,
};

enum activity {
    IDLE,
    WAITING,
    BUSY,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_traced_queue *queues;
static bool started;

static uint32_t parking, exiting;
static sem_t wakeup, drained;

/* A queue that has no route is reported once it is used. */
static void check_unseen(struct gt_traced_queue *queue)
{
    if (queue->unseen_reason &&
        gt_hsa.queue_load_write_index_relaxed(queue->handle) != queue->first_write_index) {
        gt_degrade(GT_STATE_NO_KERNELS, queue->unseen_reason);
        queue->unseen_reason = NULL;
    }
}

static enum activity poll_queue(struct gt_traced_queue *queue)
{
    if (queue->route == GT_ROUTE_NONE) {
        check_unseen(queue);
        return IDLE;
    }
    bool is_behind = queue->route == GT_ROUTE_DOORBELL && gt_hsa_doorbell_poll(queue);
    struct gt_collection timed = gt_hsa_timers_collect(queue);
    bool in_flight = gt_hsa_flight_poll(queue, timed);
    if (timed.count >= MANY_TIMERS)
        return BUSY;
    return is_behind || in_flight || timed.count ? WAITING : IDLE;
}

static enum activity poll_all(void)
{
    pthread_mutex_lock(&lock);
    enum activity most = gt_hsa_escorts_poll() ? WAITING : IDLE;
    for (struct gt_traced_queue *queue = queues; queue; queue = queue->next)
        most = gt_max(most, poll_queue(queue));
    pthread_mutex_unlock(&lock);
    return most;
}

void gt_hsa_poller_collect(void)
{
    GT_KEEP_ERRNO;
    pthread_mutex_lock(&lock);
    for (struct gt_traced_queue *queue = queues; queue; queue = queue->next) {
        if (queue->route != GT_ROUTE_NONE)
            gt_hsa_timers_collect(queue);
    }
    pthread_mutex_unlock(&lock);
}

void gt_hsa_poller_catch_up(void)
{
    GT_KEEP_ERRNO;
    /* Whoever holds it is looking already, or is this very thread. */
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    for (struct gt_traced_queue *queue = queues; queue; queue = queue->next) {
        if (queue->route != GT_ROUTE_NONE)
            gt_hsa_flight_poll(queue, gt_hsa_timers_collect(queue));
    }
    pthread_mutex_unlock(&lock);
}

static void poll_until_exit(void)
{
    uint64_t pause_ns = SHORTEST_PAUSE_NS;
    for (unsigned idle_rounds = 0; !gt_load_acquire(&exiting); gt_sleep_ns(pause_ns)) {
        enum activity activity = poll_all();
        pause_ns = activity == BUSY ? gt_max(pause_ns / 4, SHORTEST_PAUSE_NS)
                                    : gt_min(2 * pause_ns, LONGEST_PAUSE_NS);
        idle_rounds = activity == IDLE ? idle_rounds + 1 : 0;
        /* Announced a round ahead, so that a launch needs no fence: if it misses the announcement,
         * that round finds it. */
        if (idle_rounds == IDLE_ROUNDS_BEFORE_PARKING) {
            gt_store_release(&parking, true);
        } else if (idle_rounds > IDLE_ROUNDS_BEFORE_PARKING) {
            /* Not for good: a queue that is written behind our back wakes nobody. */
            struct timespec deadline = gt_a_second_from_now();
            bool woken = sem_timedwait(&wakeup, &deadline) == 0;
            idle_rounds = woken ? 0 : IDLE_ROUNDS_BEFORE_PARKING;
            pause_ns = SHORTEST_PAUSE_NS;
        }
    }
}

static void *run(void *unused)
{
    poll_until_exit();
    poll_all();
    sem_post(&drained);
    /* The runtime's own exit handlers are about to run. */
    for (;;)
        pause();
    return unused;
}

void gt_hsa_poller_wake(void)
{
    if (gt_unlikely(gt_load(&parking)) && gt_exchange(&parking, false))
        sem_post(&wakeup);
}

/* A HIP program is told of its kernels' end by the GPU, and may exit before the poller has looked.
 * The last round is left to the poller, since this thread may hold any of our locks if it exits
 * from a signal handler. */
static void drain_at_exit(void)
{
    if (!gt_owns_segment())
        return;
    gt_store_release(&exiting, true);
    sem_post(&wakeup);
    struct timespec deadline = gt_a_second_from_now();
    while (sem_timedwait(&drained, &deadline) != 0 && errno == EINTR) {
    }
}

bool gt_hsa_poller_start(void)
{
    if (!started) {
        pthread_t thread;
        sem_init(&wakeup, 0, 0);
        sem_init(&drained, 0, 0);
        started = gt_spawn(&thread, "gputap-hsa", run, NULL);
        if (started)
            atexit(drain_at_exit);
    }
    return started;
}

void gt_hsa_poller_add(struct gt_traced_queue *queue)
{
    pthread_mutex_lock(&lock);
    queue->next = queues;
    queues = queue;
    pthread_mutex_unlock(&lock);
    gt_hsa_poller_wake();
}

struct gt_traced_queue *gt_hsa_poller_remove(const struct gt_hsa_queue *handle)
{
    GT_KEEP_ERRNO;
    pthread_mutex_lock(&lock);
    struct gt_traced_queue **link = &queues;
    while (*link && handle && (*link)->handle != handle)
        link = &(*link)->next;
    struct gt_traced_queue *queue = *link;
    if (queue) {
        poll_queue(queue);
        *link = queue->next;
    }
    pthread_mutex_unlock(&lock);
    return queue;
}
