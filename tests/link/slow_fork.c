/* A fork that takes long, as a large process's does. Whoever reads the loader's list meanwhile may
 * leave the child with its lock held for good. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/producer.h"
#include "synth/synth.h"

static bool forking;

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    if (gt_load(&forking))
        abort();
    return ((__typeof__(&dl_iterate_phdr))dlsym(RTLD_NEXT, "dl_iterate_phdr"))(visit, argument);
}

/* Registered before the hook's handler, so it runs after it. */
static void linger(void)
{
    gt_store(&forking, true);
    gt_sleep_ns(1500 * GT_MILLISECOND);
    gt_store(&forking, false);
}

int main(void)
{
    pthread_atfork(linger, NULL, NULL);
    gt_synth_start(10000);
    _exit(fork() < 0);
}
