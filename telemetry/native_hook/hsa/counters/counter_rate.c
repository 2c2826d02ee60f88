/* Each reading is paid for with time, and a device may run a little into debt. The last part of
 * that credit is kept for kernels that have long gone unread, so frequent ones cannot crowd them
 * out. */
#include "counters.h"

#define PRICE_NS (100 * GT_MILLISECOND)
#define COMMON_CREDIT_NS (7 * PRICE_NS)
#define RARE_CREDIT_NS (15 * PRICE_NS)
#define SAME_KERNEL_NS GT_SECOND
#define RARE_KERNEL_NS (10 * GT_SECOND)

enum {
    STALL_PRICE = 100, /* So that queues stand still for 1% of the time at most. */
};

static void charge(struct gt_counter_rate *rate, uint64_t price_ns, uint64_t now_ns)
{
    rate->paid_until_ns = gt_max(rate->paid_until_ns, now_ns) + price_ns;
}

bool gt_counter_rate_allows(struct gt_counter_rate *rate, const struct gt_op *op, uint64_t now_ns)
{
    if (rate->paid_until_ns > now_ns + RARE_CREDIT_NS)
        return false;
    uint64_t last_ns = (uintptr_t)gt_map_get(&rate->last_read_ns, (uintptr_t)op);
    if (!last_ns || now_ns - last_ns >= RARE_KERNEL_NS)
        return true;
    return now_ns - last_ns >= SAME_KERNEL_NS && rate->paid_until_ns <= now_ns + COMMON_CREDIT_NS;
}

void gt_counter_rate_read(struct gt_counter_rate *rate, const struct gt_op *op, uint64_t now_ns)
{
    gt_map_put(&rate->last_read_ns, (uintptr_t)op, (void *)now_ns);
    charge(rate, PRICE_NS, now_ns);
}

bool gt_counter_rate_spend(struct gt_counter_rate *rate, uint64_t now_ns)
{
    if (rate->paid_until_ns > now_ns + COMMON_CREDIT_NS)
        return false;
    charge(rate, PRICE_NS, now_ns);
    return true;
}

void gt_counter_rate_stalled(struct gt_counter_rate *rate, uint64_t stall_ns, uint64_t now_ns)
{
    charge(rate, STALL_PRICE * stall_ns, now_ns);
}
