/* The kernels with which HIP copies and fills, which count as copies and fills. */
#include <string.h>

#include "blit_layouts.h"
#include "hsa/hook.h"

struct gt_hsa_blit {
    const char *name; /* After HIP's prefix. */
    enum gt_op_kind kind;
    gt_blit_reader *read;
};

static const struct gt_hsa_blit known[] = {
    {"copyBuffer", GT_OP_COPY, gt_blit_copy},
    {"copyBufferRect", GT_OP_COPY, gt_blit_copy_rect},
    {"copyBufferRectAligned", GT_OP_COPY, gt_blit_copy_rect},
    {"copyBufferToImage", GT_OP_COPY, gt_blit_copy_to_image},
    {"copyImageToBuffer", GT_OP_COPY, gt_blit_copy_from_image},
    {"fillBufferAligned", GT_OP_FILL, gt_blit_fill},
    {"fillBufferAligned2D", GT_OP_FILL, gt_blit_fill_2d},
    {"fillBufferUnAligned", GT_OP_FILL, gt_blit_fill_unaligned},
};

/* For any other whose name starts so. */
static const struct gt_hsa_blit unknown[] = {
    {"copy", GT_OP_COPY, NULL},
    {"fill", GT_OP_FILL, NULL},
};

static bool starts_with(const char *name, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(name, prefix, strlen(prefix)) == 0;
}

const struct gt_hsa_blit *gt_hsa_blit_named(const char *name, size_t length)
{
    static const char prefix[] = "__amd_rocclr_";
    if (!starts_with(name, length, prefix))
        return NULL;
    name += strlen(prefix);
    length -= strlen(prefix);
    for (size_t i = 0; i < GT_COUNT(known); i++) {
        if (length == strlen(known[i].name) && starts_with(name, length, known[i].name))
            return &known[i];
    }
    for (size_t i = 0; i < GT_COUNT(unknown); i++) {
        if (starts_with(name, length, unknown[i].name))
            return &unknown[i];
    }
    return NULL;
}

/* Arguments are read only within an allocation that is known to be mapped for the CPU. */
static struct gt_blit_work work_of(const struct gt_hsa_blit *blit,
                                   const struct gt_hsa_packet *dispatch)
{
    uint64_t address = (uintptr_t)dispatch->kernarg_address;
    struct gt_hsa_place place = gt_hsa_place_at(address);
    if (!blit->read || !place.pool.cpu_can_read)
        return (struct gt_blit_work){0};
    return blit->read(dispatch->kernarg_address, place.address + place.bytes - address, dispatch);
}

/* An end that is not known is taken to be on the GPU that runs the kernel. Memory that the runtime
 * does not know is the host's, unless the arguments made no sense. */
static uint32_t end_at(uint64_t address, uint64_t bytes, uint32_t device)
{
    return address ? gt_hsa_locate(address, bytes ? GT_HOST : device) : device;
}

struct gt_op *gt_hsa_blit_op(const struct gt_hsa_blit *blit, const struct gt_hsa_packet *dispatch,
                             uint32_t device, uint64_t *bytes)
{
    struct gt_blit_work work = work_of(blit, dispatch);
    uint8_t flags = gt_hsa_untimed_unless_full() | (work.bytes ? 0 : GT_OP_INEXACT);
    *bytes = work.bytes;
    if (blit->kind == GT_OP_FILL)
        return gt_fill_op(device, flags, work.bytes);
    return gt_hsa_copy_op(end_at(work.destination, work.bytes, device),
                          end_at(work.source, work.bytes, device), flags, work.bytes);
}
