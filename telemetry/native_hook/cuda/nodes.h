/* What one node of a graph runs, from the parameters that the driver has for it. */
#ifndef GT_CUDA_NODES_H
#define GT_CUDA_NODES_H

#include "contexts.h"

struct gt_node_work {
    struct gt_op *op; /* NULL if it runs nothing that is counted. */
    uint64_t bytes;
    uint64_t fingerprint;
};

/* `context` is the graph's. */
struct gt_node_work gt_kernel_work(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel,
                                   const struct gt_context *context);
struct gt_node_work gt_copy_work(const CUDA_MEMCPY3D *copy, const struct gt_context *context);
struct gt_node_work gt_fill_work(const CUDA_MEMSET_NODE_PARAMS *fill,
                                 const struct gt_context *context);
struct gt_node_work gt_other_work(CUgraphNodeType type);

#endif
