/* The kernels with which HIP copies and fills. */
#include "hook.h"

const struct gt_hsa_blit *gt_hsa_blit_named(uint64_t symbol, const char *name, size_t length)
{
    (void)symbol, (void)name, (void)length;
    return NULL;
}

struct gt_op *gt_hsa_blit_op(const struct gt_hsa_blit *blit, const struct gt_hsa_packet *dispatch,
                             uint32_t device, uint64_t *bytes)
{
    (void)blit, (void)dispatch;
    *bytes = 0;
    return gt_fill_op(device, GT_OP_INEXACT, 0);
}
