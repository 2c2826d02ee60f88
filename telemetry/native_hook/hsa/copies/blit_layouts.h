/* The arguments of the kernels with which HIP copies and fills. */
#ifndef GT_HSA_BLIT_LAYOUTS_H
#define GT_HSA_BLIT_LAYOUTS_H

#include "hsa/abi/abi.h"

struct gt_blit_work {
    uint64_t destination;
    uint64_t source;
    uint64_t bytes; /* 0 if unknown. */
};

/* `arguments` has `room` bytes that are safe to read. Each may fill in the ends but not the size.
 */
typedef struct gt_blit_work gt_blit_reader(const void *arguments, uint64_t room,
                                           const struct gt_hsa_packet *dispatch);

gt_blit_reader gt_blit_copy, gt_blit_copy_rect, gt_blit_copy_to_image, gt_blit_copy_from_image;
gt_blit_reader gt_blit_fill, gt_blit_fill_2d, gt_blit_fill_unaligned;

#endif
