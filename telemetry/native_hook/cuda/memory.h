/* What both ways of allocating share. */
#ifndef GT_CUDA_MEMORY_H
#define GT_CUDA_MEMORY_H

#include "driver.h"

void gt_report_allocation(struct gt_allocation *allocation, CUresult result, uint64_t begin_ns);

#endif
