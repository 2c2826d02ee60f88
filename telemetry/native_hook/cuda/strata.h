/* Tells apart launches of one kernel whose times differ, so that a few samples of each will do.
 *
 * A kernel's name and the rough size of its grid give its plain op. But a matrix product, say, has
 * the same grid for many sizes. A model repeats itself, so what came before on the stream tells
 * which size this is. A setting that keeps recurring gets an op of its own, under the same name.
 */
#ifndef GT_CUDA_STRATA_H
#define GT_CUDA_STRATA_H

#include "driver.h"
#include "hash.h"

/* A stream's latest kernels. Threads that race on it only spoil a guess. */
struct gt_trail {
    uint64_t last;
    uint64_t recent; /* Each kernel moves the earlier ones up by four bits. */
};

struct gt_shape {
    uint64_t blocks;
    uint32_t block_size;
    uint32_t shared_bytes;
};

/* Adds a launch to the trail, and returns a hash of its setting. `kernel` stands for its plain op.
 */
static inline uint64_t gt_follow_trail(struct gt_trail *trail, uint64_t kernel,
                                       struct gt_shape shape)
{
    uint64_t recent = gt_load(&trail->recent), before = gt_load(&trail->last);
    uint64_t rough = gt_hash_mix(0, kernel), exact = gt_hash_mix(rough, shape.blocks), mark = rough;
    /* A kernel that stages tiles in shared memory loops over a size that its grid does not show,
     * and its neighbours are often alike. Others are not worth as many strata. */
    if (shape.shared_bytes) {
        before = recent;
        mark = exact;
    }
    gt_store(&trail->last, mark);
    gt_store(&trail->recent, (recent << 4) + mark);
    return gt_hash_mix(exact, before) | 1;
}

/* The op that the setting has for good, which is `plain` if its name had no room for another.
 * NULL while it has none. */
struct gt_op *gt_setting_op(uint64_t setting, struct gt_op *plain, CUfunction kernel);

#endif
