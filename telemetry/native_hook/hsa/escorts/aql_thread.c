/* A thread for those of aqlprofile's calls that keep thread-local objects. A thread that exits the
 * process has lost its own by the time that the exit handlers run, and would use them freed. */
#include <semaphore.h>

#include "aqlprofile.h"

static bool started;
static sem_t asked, answered;
static void (*job)(void *);
static void *job_argument;

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *run(void *unused)
{
    (void)unused;
    for (;;) {
        wait_for(&asked);
        job(job_argument);
        sem_post(&answered);
    }
    return NULL;
}

bool gt_aql_start_thread(void)
{
    if (!started) {
        pthread_t thread;
        sem_init(&asked, 0, 0);
        sem_init(&answered, 0, 0);
        started = gt_spawn(&thread, "gputap-counters", run, NULL);
    }
    return started;
}

void gt_aql_call(void (*function)(void *), void *argument)
{
    GT_KEEP_ERRNO;
    gt_aql_lock();
    job = function;
    job_argument = argument;
    sem_post(&asked);
    wait_for(&answered);
    gt_aql_unlock();
}
