/* The whole producer against the whole reader, from many threads, for the sanitizers to watch.
 * Exits with 0 if every record came through whole or was counted as dropped. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/segment.h"
#include "reader/mapping.h"
#include "reader/reader.h"

#define THREADS 8
#define LAUNCHES 40000
#define NAMES 200

/* ThreadSanitizer goes by address, and would see no race between two mappings of one file. So
 * these stand in for the reader's, and give it the producer's. */
bool gt_mapping_open(struct gt_mapping *mapping, int file, size_t size, bool writable)
{
    (void)file, (void)writable;
    *mapping = (struct gt_mapping){.base = (char *)gt_segment.header, .size = size};
    return true;
}

void gt_mapping_close(struct gt_mapping *mapping)
{
    (void)mapping;
}

void gt_mapping_enter(struct gt_mapping *mapping)
{
    (void)mapping;
}

bool gt_mapping_leave(struct gt_mapping *mapping)
{
    return mapping != NULL;
}

static int running = THREADS;
static uint64_t received, launches_by_op[GT_MAX_OPS];
static uint8_t seen[THREADS * LAUNCHES];

static void launch(uint32_t device, struct gt_queue *queue, uint64_t serial)
{
    /* Kept, as a hook does: a lock at every launch would order the threads and hide races. */
    static _Thread_local struct gt_op *kernels[NAMES];
    struct gt_op **kernel = &kernels[serial % NAMES];
    if (!*kernel) {
        char name[16];
        int length = snprintf(name, sizeof name, "k%d", (int)(serial % NAMES));
        *kernel = gt_named_op(GT_OP_KERNEL, device, 0, 0, name, length);
    }
    struct gt_op *op = serial % 2 ? *kernel : gt_copy_op(device, 0, GT_HOST_TO_DEVICE, serial << 8);
    uint32_t weight = gt_sample(op);
    gt_queue_reached(queue, gt_count(op, queue, 1));
    /* Both ends of the record say which it is, so that a torn one shows. */
    uint64_t now_ns = gt_now_ns();
    struct gt_record record = {
        .queue_id = serial,
        .begin_ns = now_ns - serial % 1000,
        .end_ns = now_ns,
        .size = serial,
        .launch = {.weight = weight, .group_size = ~serial},
    };
    gt_complete(op, &record);
}

static void *work(void *argument)
{
    uint64_t first = (uintptr_t)argument * LAUNCHES;
    if (!gt_start("stress", 1000))
        exit(1);
    uint32_t device = gt_device(first % (2 * LAUNCHES) ? "GPU-a" : "GPU-b", "model");
    struct gt_queue *queue = gt_queue_open(device);
    for (uint64_t serial = first; serial < first + LAUNCHES; serial++) {
        launch(device, queue, serial);
        if (serial % 500 == 0) {
            struct gt_allocation block = {.address = serial + 1, .bytes = 8, .device = device};
            gt_memory_allocated(&block, GT_SUCCEEDED, gt_now_ns());
            gt_queue_close(queue, device);
            queue = gt_queue_open(device);
            sched_yield();
            gt_memory_settle(gt_memory_claim(block.address, 0), true, gt_now_ns());
        }
    }
    gt_add_release(&running, -1);
    return NULL;
}

static const struct gt_harvest *check_harvest(struct gt_reader *reader)
{
    const struct gt_harvest *harvest = gt_reader_harvest(reader);
    for (uint32_t i = 0; i < harvest->op_count; i++)
        launches_by_op[harvest->ops[i].index] = harvest->ops[i].totals.launches;
    for (uint32_t i = 0; i < harvest->record_count; i++) {
        const struct gt_record *record = &harvest->records[i];
        if (record->type != GT_RECORD_LAUNCH)
            continue;
        if (record->size != record->queue_id || record->launch.group_size != ~record->queue_id ||
            record->end_ns - record->begin_ns != record->size % 1000)
            errx(1, "a torn record");
        if (seen[record->size]++)
            errx(1, "a record came twice");
        received++;
    }
    return harvest;
}

static struct gt_reader *open_own_segment(void)
{
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*/*.seg", getenv("GPUTAP_DIR"));
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        errx(1, "no segment");
    int file = open(found.gl_pathv[0], O_RDWR);
    globfree(&found);
    enum gt_refusal refusal;
    uint32_t version;
    return gt_reader_open(file, GT_READ_ALL, &refusal, &version);
}

static void *run_pump(void *pump)
{
    gt_pump_run(pump);
    return NULL;
}

int main(void)
{
    pthread_t workers[THREADS], pumping;
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, (void *)i);
    if (!gt_start("stress", 1000))
        return 1;
    struct gt_reader *reader = open_own_segment();
    struct gt_pump *pump = gt_pump_new();
    gt_pump_add(pump, reader, 0);
    pthread_create(&pumping, NULL, run_pump, pump);
    while (gt_load_acquire(&running)) {
        gt_reader_drain(reader);
        check_harvest(reader);
        gt_sleep_ns(GT_MILLISECOND);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    gt_pump_stop(pump);
    pthread_join(pumping, NULL);
    while (!gt_reader_drain(reader).caught_up)
        continue;

    const struct gt_harvest *last = check_harvest(reader);
    uint64_t counted = 0;
    for (size_t i = 0; i < GT_MAX_OPS; i++)
        counted += launches_by_op[i];
    printf("{\"made\": %d, \"counted\": %lu, \"received\": %lu, \"dropped\": %lu, "
           "\"invalid\": %lu, \"capacity\": %u, \"live_bytes\": %lu}\n",
           THREADS * LAUNCHES, counted, received, last->launches_dropped, last->invalid,
           last->header.layout.records.capacity,
           last->devices[1]->totals.memory[GT_MEMORY_DEVICE].live_bytes);
    gt_reader_close(reader);
    gt_pump_free(pump);
    return 0;
}
