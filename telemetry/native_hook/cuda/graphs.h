/* Executable graphs. */
#ifndef GT_CUDA_GRAPHS_H
#define GT_CUDA_GRAPHS_H

#include "census.h"

/* NULL if its nodes could not be read. */
struct gt_census *gt_census_of(CUgraphExec exec);

void gt_forget_graphs(struct gt_context *context);

#endif
