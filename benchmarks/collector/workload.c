/* A made-up workload behind the real producer, light enough to run by the hundred.
 *
 *     workload FIRST_NAME NAMES LAUNCHES_A_SECOND [LAUNCHES]
 *
 * It runs until its input ends, or it has made LAUNCHES. Then it prints how many it made, and how
 * many of those it timed. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/producer.h"

/* With the default budget, `light` then times some 150 launches a second. */
#define SAMPLE_COST_NS 20000
#define PAUSE_MS 10

/* Mangled, and about as long as PyTorch's. */
static struct gt_op *kernel(uint32_t device, uint64_t number)
{
    char name[200];
    int length = snprintf(name, sizeof name,
                          "_ZN2at6native29vectorized_elementwise_kernelILi%" PRIu64
                          "ENS0_15CUDAFunctor_addIfEESt5arrayIPcLm3EEEEviT0_T1_",
                          number);
    return gt_named_op(GT_OP_KERNEL, device, 0, 0, name, length);
}

/* Waits and runs for random parts of its period. Returns whether it was timed. */
static bool launch(struct gt_op *op, struct gt_queue *queue, uint64_t at_ns, uint64_t period_ns)
{
    static uint64_t dice = 1;
    uint32_t weight = gt_sample(op);
    gt_store(&queue->finished, gt_count_in_turn(op, queue, 0));
    if (!weight)
        return false;
    dice = dice * 6364136223846793005u + 1;
    uint64_t begin_ns = at_ns + (period_ns * (dice >> 56) >> 10);
    uint64_t end_ns = begin_ns + 1 + (period_ns * (dice >> 48 & 255) >> 9);
    struct gt_record record = {
        .queue_id = queue->id,
        .begin_ns = begin_ns,
        .end_ns = end_ns,
        .size = 128,
        .launch = {
            .weight = weight, .dispatch_ns = at_ns, .complete_ns = end_ns, .group_size = 256}};
    gt_complete(op, &record);
    return true;
}

int main(int count, char **arguments)
{
    /* It stands for work on other cores, so it must not keep the collector from this one. */
    setpriority(PRIO_PROCESS, 0, 19);
    /* Under this hook's name, the collector also asks the driver who else is on the GPU. */
    if (count < 4 || !gt_start("cuda", SAMPLE_COST_NS))
        return 1;
    uint64_t first = atoll(arguments[1]), names = atoll(arguments[2]), rate = atoll(arguments[3]);
    uint64_t most = count > 4 ? (uint64_t)atoll(arguments[4]) : UINT64_MAX;

    char uuid[40];
    snprintf(uuid, sizeof uuid, "GPU-synthetic-%d", getpid());
    uint32_t device = gt_device(uuid, "Synthetic GPU");
    struct gt_queue *queue = gt_queue_open(device);
    struct gt_op **ops = calloc(names, sizeof *ops);
    for (uint64_t i = 0; i < names; i++)
        ops[i] = kernel(device, first + i);

    uint64_t start_ns = gt_now_ns(), made = 0, timed = 0;
    for (; !rate && made < names; made++) /* An idle process has a past. */
        timed += launch(ops[made], queue, gt_now_ns(), GT_MICROSECOND);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (made < most && poll(&input, 1, rate ? PAUSE_MS : -1) == 0) {
        uint64_t period_ns = GT_SECOND / rate;
        for (uint64_t due = gt_min((gt_now_ns() - start_ns) / period_ns, most); made < due; made++)
            timed += launch(ops[made % names], queue, start_ns + made * period_ns, period_ns);
    }
    printf("%" PRIu64 " %" PRIu64 "\n", made, timed);
    return 0;
}
