/* The bounds of the explicit histograms, and all of the exponential ones. */
#include <stdlib.h>
#include <string.h>

#include "reader/fold.h"

const uint64_t gt_histogram_bounds_ns[GT_BOUNDS] = {
    1 * GT_MICROSECOND,   3 * GT_MICROSECOND,   10 * GT_MICROSECOND,  30 * GT_MICROSECOND,
    100 * GT_MICROSECOND, 300 * GT_MICROSECOND, 1 * GT_MILLISECOND,   3 * GT_MILLISECOND,
    10 * GT_MILLISECOND,  30 * GT_MILLISECOND,  100 * GT_MILLISECOND, 300 * GT_MILLISECOND,
    1 * GT_SECOND,        3 * GT_SECOND,        10 * GT_SECOND,
};

struct gt_doubling gt_doublings[64];

__attribute__((constructor)) static void index_buckets(void)
{
    uint8_t bucket = 0;
    for (int bit = 0; bit < 64; bit++) {
        while (bucket < GT_BOUNDS && gt_histogram_bounds_ns[bucket] < UINT64_C(1) << bit)
            bucket++;
        uint64_t bound_ns = bucket < GT_BOUNDS ? gt_histogram_bounds_ns[bucket] : UINT64_MAX;
        gt_doublings[bit] = (struct gt_doubling){bound_ns, bucket};
    }
}

/* 2^(k/8) for k from 1 to 7: where a doubling is divided. */
static const double divisions[(1 << GT_SCALE) - 1] = {
    1.0905077326652577, 1.189207115002721, 1.2968395546510096, 1.4142135623730951,
    1.5422108254079407, 1.681792830507429, 1.8340080864093424,
};

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023
};

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int exponential_index(uint64_t ns)
{
    /* Dividing keeps half a second exact. One less puts a power of two in the bucket it closes. */
    uint64_t bits = bits_of((double)ns / GT_SECOND) - 1;
    uint64_t fraction_mask = (UINT64_C(1) << FRACTION_BITS) - 1;
    int index = ((int)(bits >> FRACTION_BITS) - EXPONENT_BIAS) * (1 << GT_SCALE);
    for (size_t i = 0; i < GT_COUNT(divisions); i++)
        index += (bits & fraction_mask) >= (bits_of(divisions[i]) & fraction_mask);
    return index;
}

void gt_exponential_add(struct gt_exponential *histogram, uint64_t ns, uint32_t weight)
{
    if (ns == 0)
        histogram->zeros += weight;
    else
        histogram->counts[exponential_index(ns) - GT_LOWEST_INDEX] += weight;
    histogram->sum_ns += (double)ns * weight;
}

bool gt_reader_fold_exponential(struct gt_reader *reader)
{
    /* Only the pages of devices in use take memory. */
    if (!reader->exponential)
        reader->exponential = calloc(GT_MAX_DEVICES, sizeof *reader->exponential);
    return reader->exponential;
}

void gt_harvest_exponential(struct gt_reader *reader)
{
    for (uint32_t i = 0; reader->exponential && i < reader->device_count; i++)
        reader->exponential[i].harvested = reader->exponential[i].folded;
}

const struct gt_exponentials *gt_reader_exponentials(const struct gt_reader *reader,
                                                     uint32_t device)
{
    return reader->exponential ? &reader->exponential[device].harvested : NULL;
}
