/* The errors after which a context runs nothing more, and which every later call repeats. */
#ifndef GT_CUDA_FAULTS_H
#define GT_CUDA_FAULTS_H

#include "contexts.h"

/* Reports `result` if it is such an error. `context` is NULL if the call was not known to be of
 * any. `launched` is the op that the call launched, or NULL. */
void gt_notice_error(const struct gt_context *context, CUresult result, struct gt_op *launched);

#endif
