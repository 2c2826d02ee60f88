#include "nodes.h"

#include "copy_ends.h"
#include "hash.h"
#include "kernels.h"

/* Sizes go in only roughly, or a graph that is updated for each input would be a new graph each
 * time. */
static uint64_t fingerprint(uint64_t what, uint64_t size)
{
    return gt_hash_mix(gt_hash_mix(1, what), gt_stratum_of(size));
}

struct gt_node_work gt_kernel_work(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel,
                                   const struct gt_context *context)
{
    uint32_t device = (gt_known_context(kernel->ctx) ?: context)->device;
    struct gt_kernel_node known = gt_kernel_node(kernel->func ?: (CUfunction)kernel->kern, device);
    uint64_t blocks = (uint64_t)kernel->gridDimX * kernel->gridDimY * kernel->gridDimZ;
    return (struct gt_node_work){known.op, 0, fingerprint(known.name_hash, blocks)};
}

struct gt_node_work gt_copy_work(const CUDA_MEMCPY3D *parameters, const struct gt_context *context)
{
    struct gt_copy copy = gt_copy_3d(parameters);
    struct gt_route route = gt_route(&copy, context);
    return (struct gt_node_work){
        gt_copy_op(route.device, GT_OP_IN_GRAPH, route.direction, copy.bytes), copy.bytes,
        fingerprint(gt_hash_mix(CU_GRAPH_NODE_TYPE_MEMCPY, route.direction << 8), copy.bytes)};
}

struct gt_node_work gt_fill_work(const CUDA_MEMSET_NODE_PARAMS *fill,
                                 const struct gt_context *context)
{
    uint64_t bytes = fill->width * fill->height * fill->elementSize;
    return (struct gt_node_work){gt_fill_op(context->device, GT_OP_IN_GRAPH, bytes), bytes,
                                 fingerprint(CU_GRAPH_NODE_TYPE_MEMSET, 0)};
}

struct gt_node_work gt_other_work(CUgraphNodeType type)
{
    return (struct gt_node_work){.fingerprint = fingerprint(type, 0)};
}
