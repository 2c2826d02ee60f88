/* A thread for those of aqlprofile's calls that keep thread-local objects. A thread that exits the
 * process has lost its own by the time that the exit handlers run, and would use them freed. */
#include <dlfcn.h>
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

static void ask(void (*function)(void *), void *argument)
{
    job = function;
    job_argument = argument;
    sem_post(&asked);
}

static void pass_through_the_linker(void *unused)
{
    (void)unused;
    dladdr(&started, &(Dl_info){0});
}

static bool is_answered_soon(void)
{
    struct timespec deadline = gt_a_second_from_now();
    while (sem_timedwait(&answered, &deadline) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

/* Making the thread's objects takes the dynamic linker's lock, which a program that launches from
 * a library's constructor is holding. They are made once, by the call that follows. */
bool gt_aql_thread_is_free(void)
{
    static bool has_passed, is_held_up;
    GT_KEEP_ERRNO;
    gt_aql_lock();
    if (!has_passed && (!is_held_up || sem_trywait(&answered) == 0)) {
        ask(pass_through_the_linker, NULL);
        has_passed = is_answered_soon();
        is_held_up = !has_passed;
    }
    bool is_free = has_passed;
    gt_aql_unlock();
    return is_free;
}

void gt_aql_call(void (*function)(void *), void *argument)
{
    GT_KEEP_ERRNO;
    gt_aql_lock();
    ask(function, argument);
    wait_for(&answered);
    gt_aql_unlock();
}
