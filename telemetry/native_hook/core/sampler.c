/* Chooses the launches to time at GT_LEVEL_LIGHT.
 *
 * Each launch is chosen by chance, one in its op's stride, and weighs that stride. So estimates
 * are unbiased however strides change, and cannot lock on to a period of the workload.
 *
 * The budget buys a number of samples a second. Half go to the ops in proportion to their time on
 * the device, since those matter most. The rest they share equally, and what a rare op does not
 * need goes to the others. What parents.c spends on the application's spans comes off first. */
#include <stdlib.h>

#include "core/producer.h"
#include "core/segment.h"

/* The rest of the budget is for counting, which no rate can lessen, and for bursts. */
#define TIMING_SHARE 0.25
#define SHARE_BY_TIME 0.5
/* A rate is remembered as its recent peak, which fades by this much at each heartbeat. */
#define RATE_DECAY 0.9
/* What bursts may spend, in heartbeats' worth of samples, and how much of that returns at each. */
#define RESERVE_BEATS 20
#define RESERVE_REFILL 0.5
/* The samples that an op gets at each rate in a burst, while the reserve lasts. */
#define SAMPLES_AT_EACH_RATE 64
/* The most of the samples that launches under the application's spans may take as a favour. */
#define FAVOURED_SHARE 0.5
#define MAX_COST_NS GT_MILLISECOND

struct history {
    uint64_t launches;
    double per_second;
    double by_time;       /* The samples a second that its time has earned it. */
    uint64_t duration_ns; /* Of its recent samples. */
};

static struct history *histories;
static uint32_t cost_ns, burst_limit;
static __attribute__((aligned(64))) uint32_t samples_this_beat;
static int64_t reserve;
static int64_t favours_ns, most_favours_ns;
static GT_THREAD_LOCAL uint64_t random_state;

/* Always true for a stride of 0 or 1. */
static bool one_chance_in(uint32_t stride)
{
    if (gt_unlikely(random_state == 0))
        random_state = (uintptr_t)&random_state ^ gt_now_ns();
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (random_state >> 32) * stride >> 32 == 0;
}

/* Returns its weight. */
static uint32_t spend_sample(struct gt_op *op, uint32_t stride)
{
    if (stride == 0)
        gt_store(&op->stride, stride = 1);
    /* A burst cannot wait for the next heartbeat. Once this one's samples are spent, the op's
     * rate keeps halving: gently at first, since an estimate needs many samples at each rate. */
    uint32_t own_samples = gt_add(&op->samples_this_beat, 1) + 1;
    if (gt_add(&samples_this_beat, 1) >= gt_load(&burst_limit) &&
        (gt_subtract(&reserve, 1) > 0 ? own_samples % SAMPLES_AT_EACH_RATE == 0 : own_samples > 1))
        gt_store(&op->stride, gt_min(2 * (uint64_t)stride, GT_MAX_WEIGHT));
    return stride;
}

static uint32_t promise(struct gt_op *op, uint32_t weight)
{
    gt_promise(op, 1);
    return weight;
}

uint32_t gt_sample(struct gt_op *op)
{
    uint32_t level = gt_load(&gt_current_level);
    if (gt_unlikely(level != GT_LEVEL_LIGHT))
        return level == GT_LEVEL_FULL ? promise(op, 1) : 0;
    uint32_t stride = gt_load(&op->stride);
    return gt_unlikely(one_chance_in(stride)) ? promise(op, spend_sample(op, stride)) : 0;
}

void gt_sampler_learn(const struct gt_op *op, uint64_t duration_ns)
{
    if (!histories)
        return;
    uint64_t *recent_ns = &histories[gt_op_number(op)].duration_ns, before_ns = gt_load(recent_ns);
    gt_store(recent_ns, before_ns ? before_ns - before_ns / 8 + duration_ns / 8 : duration_ns);
}

uint64_t gt_sampler_usual_ns(const struct gt_op *op)
{
    return histories ? gt_load(&histories[gt_op_number(op)].duration_ns) : 0;
}

bool gt_sampler_favour(uint32_t percent_left)
{
    if (gt_load(&favours_ns) * 100 <= gt_load(&most_favours_ns) * percent_left)
        return false;
    gt_subtract(&favours_ns, gt_load(&cost_ns));
    return true;
}

/* Returns how much of a heartbeat's `budget_ns` that took. */
static double renew_favours(double budget_ns)
{
    int64_t share_ns = FAVOURED_SHARE * budget_ns, most_ns = RESERVE_BEATS * share_ns;
    int64_t added_ns = most_ns - gt_load(&favours_ns);
    if (added_ns > share_ns && gt_load(&most_favours_ns))
        added_ns = share_ns;
    gt_add(&favours_ns, added_ns);
    return gt_exchange(&most_favours_ns, most_ns) && added_ns > 0 ? added_ns : 0;
}

void gt_sampler_charge(uint64_t spent_ns)
{
    /* Towards the median, since a thread that lost its core has not paid that for a sample. */
    uint32_t usual_ns = gt_load(&cost_ns), step_ns = usual_ns / 32;
    gt_store(&cost_ns,
             spent_ns > usual_ns ? gt_min(usual_ns + step_ns, MAX_COST_NS) : usual_ns - step_ns);
}

/* Returns the samples a second that the budget buys. */
static double renew_budget(uint64_t budget_ppm)
{
    double budget_ns = TIMING_SHARE * budget_ppm * GT_HEARTBEAT_NS / 1e6;
    double per_beat = (budget_ns - renew_favours(budget_ns)) / gt_load(&cost_ns);
    int64_t left = gt_load(&reserve);
    uint64_t refilled = (left > 0 ? left : 0) + (uint64_t)(RESERVE_REFILL * per_beat);
    gt_store(&reserve, gt_min(refilled, RESERVE_BEATS * per_beat));
    gt_store(&burst_limit, 2 * per_beat);
    gt_store(&samples_this_beat, 0);
    return per_beat * GT_SECOND / GT_HEARTBEAT_NS;
}

void gt_sampler_init(uint32_t sample_cost_ns, uint64_t budget_ppm)
{
    cost_ns = gt_max(sample_cost_ns, 1);
    histories = calloc(gt_segment.layout.ops.capacity, sizeof *histories);
    reserve = INT32_MAX;
    renew_budget(budget_ppm);
}

static double busy_ns_a_second(const struct history *history)
{
    return history->per_second * gt_load(&history->duration_ns);
}

/* Returns how much of `total` the ops can use. */
static double share_by_time(uint32_t op_count, double total)
{
    double busy_ns = 0, used = 0;
    for (uint32_t i = 0; i < op_count; i++)
        busy_ns += busy_ns_a_second(&histories[i]);
    for (uint32_t i = 0; i < op_count; i++) {
        struct history *history = &histories[i];
        double earned = busy_ns > 0 ? total * busy_ns_a_second(history) / busy_ns : 0;
        history->by_time = earned < history->per_second ? earned : history->per_second;
        used += history->by_time;
    }
    return used < total ? used : total;
}

/* The further rate of samples to allow each op, such that together they take `total`. */
static double fair_rate(uint32_t op_count, double total)
{
    double fair = total / op_count;
    /* Each round can only raise it towards the answer, so stopping early errs on the cheap side. */
    for (int round = 0; round < 8; round++) {
        double left = total;
        uint32_t limited = 0;
        for (uint32_t i = 0; i < op_count; i++) {
            double wanted = histories[i].per_second - histories[i].by_time;
            if (wanted > fair)
                limited++;
            else
                left -= wanted;
        }
        if (limited == 0 || left / limited <= fair)
            break;
        fair = left / limited;
    }
    return fair;
}

static bool any_launched(const struct gt_op *ops, uint32_t op_count)
{
    for (uint32_t i = 0; i < op_count; i++) {
        if (gt_load(&ops[i].launches) != histories[i].launches)
            return true;
    }
    return false;
}

void gt_sampler_adapt(uint64_t elapsed_ns, uint64_t budget_ppm)
{
    struct gt_op *ops = gt_segment.ops;
    uint32_t op_count = gt_op_count();
    /* The budget is a share of working time. If idleness earned samples or made us forget rates,
     * a server would pay for it at the start of each request. */
    if (histories && !any_launched(ops, op_count))
        return;
    double total = renew_budget(budget_ppm);
    if (!histories)
        return;
    for (uint32_t i = 0; i < op_count; i++) {
        struct history *history = &histories[i];
        uint64_t launches = gt_load(&ops[i].launches);
        double now = (double)(launches - history->launches) * GT_SECOND / elapsed_ns;
        double faded = history->per_second > 0.01 ? history->per_second * RATE_DECAY : 0;
        /* An op with no stride has never been offered for timing, and needs no share. */
        history->per_second = gt_load(&ops[i].stride) == 0 ? 0 : now > faded ? now : faded;
        history->launches = launches;
    }
    double fair = fair_rate(op_count, total - share_by_time(op_count, SHARE_BY_TIME * total));
    for (uint32_t i = 0; i < op_count; i++) {
        if (gt_load(&ops[i].stride) == 0)
            continue;
        double stride = histories[i].per_second / (fair + histories[i].by_time) + 1;
        gt_store(&ops[i].stride, stride < GT_MAX_WEIGHT ? stride : GT_MAX_WEIGHT);
        gt_store(&ops[i].samples_this_beat, 0);
    }
}
