/* Launches through the real producer. A launch's size is the number of its span, or 0 for none. */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "core/producer.h"
#include "synth/synth.h"

static struct gt_queue *queue;
static struct gt_op *op;
static void (*publish)(uint8_t number, uint8_t valid, uint8_t flags);
static sem_t go, gone;

static void launch(struct gt_op *kernel, uint64_t size, uint64_t duration_ns)
{
    uint64_t now_ns = gt_now_ns();
    gt_synth_launch(kernel, queue, 0, now_ns - duration_ns, now_ns, size);
}

static void *older_thread(void *unused)
{
    sem_wait(&go);
    launch(op, 0, 1); /* Before this thread has a copy of the variable. */
    publish(3, 1, 1);
    launch(op, 3, 1);
    sem_post(&gone);
    return unused;
}

/* The loader's lock is held until this returns. */
void while_loading(void)
{
    sem_post(&go);
    sem_wait(&gone);
}

static void records(char *slow_library)
{
    publish(2, 1, 3);
    launch(op, 2, 1);
    const uint8_t unusable[][3] = {{2, 0, 1}, {2, 2, 1}, {2, 1, 2}, {0, 1, 1}};
    for (size_t i = 0; i < GT_COUNT(unusable); i++) {
        publish(unusable[i][0], unusable[i][1], unusable[i][2]);
        launch(op, 0, 1);
    }
    if (!dlopen(slow_library, RTLD_NOW))
        abort();
}

/* Each request's first launch, which is sure to be favoured, is far from typical. */
static void requests(int count, int launches, uint64_t pause_ns)
{
    struct gt_op *slow = gt_synth_named_op(GT_OP_KERNEL, 1, "slow", 4);
    for (int request = 0; request < count; request++) {
        uint8_t number = request % 255 + 1;
        publish(number, 1, 1);
        for (int i = 0; i < launches; i++) {
            launch(op, number, i ? 10 : 1000);
            if (i > launches / 2)
                launch(slow, number, 100000);
        }
        gt_sleep_ns(pause_ns);
    }
}

/* launcher PUBLISHER|self early|late records SLOW_LIBRARY
 * launcher PUBLISHER|self early|late requests COUNT LAUNCHES PAUSE_MS */
int main(int argc, char **argv)
{
    pthread_t older;
    sem_init(&go, 0, 0);
    sem_init(&gone, 0, 0);
    pthread_create(&older, NULL, older_thread, NULL);
    if (strcmp(argv[2], "late") == 0)
        gt_synth_start(10000);
    void *library = dlopen(strcmp(argv[1], "self") ? argv[1] : NULL, RTLD_NOW | RTLD_LOCAL);
    publish = dlsym(library, "publish");
    gt_synth_start(10000);
    while (strcmp(argv[2], "late") == 0 && !gt_linking())
        gt_sleep_ns(GT_MILLISECOND);
    dlclose(library);
    queue = gt_synth_open_queue(gt_synth_device("GPU-1", "model"));
    op = gt_synth_named_op(GT_OP_KERNEL, 1, "usual", 5);
    if (argc == 5)
        records(argv[4]);
    else
        requests(atoi(argv[4]), atoi(argv[5]), atoi(argv[6]) * GT_MILLISECOND);
}
