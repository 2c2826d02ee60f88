/* Foresees a stream's next kernel from its trail, so that its op is in the cache when it comes.
 *
 * A framework runs so much code between two launches of one kernel that its entry in the map, and
 * then its op, would each be a miss. A wrong forecast costs only those.
 */
#ifndef GT_CUDA_FORECAST_H
#define GT_CUDA_FORECAST_H

#include "strata.h"

#define GT_FORECAST_BITS 12
#define GT_FORECAST_OP_MASK UINT64_C(0xffff)

/* The upper bits of a setting, and the number of its op. One word, so threads cannot tear it. */
typedef uint64_t gt_forecast;
extern gt_forecast gt_forecasts[1 << GT_FORECAST_BITS];

_Static_assert(GT_MAX_OPS - 1 <= GT_FORECAST_OP_MASK, "an op's number must fit in a forecast");

static inline gt_forecast *gt_forecast_after(const struct gt_trail *trail)
{
    return &gt_forecasts[gt_hash_mix(0, gt_load(&trail->recent)) >> (64 - GT_FORECAST_BITS)];
}

/* NULL unless it was for `setting`. */
static inline struct gt_op *gt_foreseen_op(const gt_forecast *forecast, uint64_t setting)
{
    gt_forecast word = gt_load_acquire(forecast);
    bool is_right = (word ^ setting) <= GT_FORECAST_OP_MASK;
    return gt_likely(is_right) ? gt_numbered_op(word & GT_FORECAST_OP_MASK) : NULL;
}

static inline void gt_correct_forecast(gt_forecast *forecast, uint64_t setting, struct gt_op *op)
{
    gt_store_release(forecast, (setting & ~GT_FORECAST_OP_MASK) | gt_op_number(op));
}

static inline void gt_fetch_foreseen_op(const gt_forecast *forecast)
{
    __builtin_prefetch(gt_numbered_op(gt_load(forecast) & GT_FORECAST_OP_MASK), 1);
}

static inline void gt_clear_forecasts(void)
{
    for (size_t i = 0; i < GT_COUNT(gt_forecasts); i++)
        gt_store(&gt_forecasts[i], 0);
}

#endif
