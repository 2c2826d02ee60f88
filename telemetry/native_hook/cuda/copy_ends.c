#include "copy_ends.h"

#include "arrays.h"

static struct gt_copy_end end_of(CUmemorytype type, const void *host, CUdeviceptr device,
                                 CUcontext context)
{
    return type == CU_MEMORYTYPE_HOST ? gt_on_host(host)
                                      : (struct gt_copy_end){type, device, context};
}

struct gt_copy gt_copy_2d(const CUDA_MEMCPY2D *c)
{
    if (!c)
        return (struct gt_copy){0};
    return (struct gt_copy){end_of(c->dstMemoryType, c->dstHost, c->dstDevice, NULL),
                            end_of(c->srcMemoryType, c->srcHost, c->srcDevice, NULL),
                            .bytes = c->WidthInBytes * c->Height};
}

struct gt_copy gt_copy_3d(const CUDA_MEMCPY3D *c)
{
    if (!c)
        return (struct gt_copy){0};
    return (struct gt_copy){end_of(c->dstMemoryType, c->dstHost, c->dstDevice, c->dstContext),
                            end_of(c->srcMemoryType, c->srcHost, c->srcDevice, c->srcContext),
                            .bytes = c->WidthInBytes * c->Height * c->Depth};
}

static struct gt_copy_end operand_end(const CUmemcpy3DOperand *operand)
{
    return operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? gt_in_array()
                                                         : gt_anywhere(operand->op[0]);
}

static struct gt_copy box_copy(const CUDA_MEMCPY3D_BATCH_OP *box)
{
    const CUmemcpy3DOperand *sized =
        box->src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? &box->src : &box->dst;
    uint64_t element =
        sized->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? gt_element_bytes((CUarray)sized->op[0]) : 1;
    return (struct gt_copy){operand_end(&box->dst), operand_end(&box->src),
                            box->extent.width * box->extent.height * box->extent.depth * element,
                            .size_unknown = !element};
}

struct gt_copy gt_batched_copy(const struct gt_copy_batch *batch, size_t index)
{
    if (batch->boxes)
        return box_copy(&batch->boxes[index]);
    return (struct gt_copy){gt_anywhere(batch->to[index]), gt_anywhere(batch->from[index]),
                            .bytes = batch->bytes[index]};
}

struct place {
    bool host;
    bool pageable;
    CUdevice ordinal;
};

static struct place locate(struct gt_copy_end end, const struct gt_context *context)
{
    /* A context is believed only if known, since a plain copy's field may hold anything. */
    const struct gt_context *owner = gt_known_context(end.context);
    struct place place = {.ordinal = (owner ?: context)->ordinal};
    if (end.type == CU_MEMORYTYPE_ARRAY)
        return place;

    struct gt_pointer pointer = gt_pointer(end.address);
    /* Pinned memory may be passed off as the device's, as XLA does. */
    place.host = end.type == CU_MEMORYTYPE_HOST || pointer.type == CU_MEMORYTYPE_HOST ||
                 (end.type == CU_MEMORYTYPE_UNIFIED && pointer.type != CU_MEMORYTYPE_DEVICE);
    place.pageable = place.host && pointer.type != CU_MEMORYTYPE_HOST;
    if (pointer.type == CU_MEMORYTYPE_DEVICE && pointer.ordinal >= 0)
        place.ordinal = pointer.ordinal;
    return place;
}

struct gt_route gt_route(const struct gt_copy *copy, const struct gt_context *context)
{
    struct place to = locate(copy->to, context);
    struct place from = locate(copy->from, context);
    struct gt_route route = {.device = context->device, .pageable = to.pageable || from.pageable};
    if (to.host && from.host) {
        route.direction = GT_HOST_TO_HOST;
        route.device = GT_HOST;
    } else if (to.host || from.host) {
        route.direction = to.host ? GT_DEVICE_TO_HOST : GT_HOST_TO_DEVICE;
    } else {
        route.direction = to.ordinal == from.ordinal ? GT_DEVICE_TO_DEVICE : GT_PEER_TO_PEER;
    }
    return route;
}
