/* Start-up in a pod that the admission webhook has injected. */
#ifndef GT_POD_H
#define GT_POD_H

#include <stdbool.h>

/* Whether this is the pod's copy of the library, in a process that has brought its own, as under
 * `gputap run`. It must then do nothing, or everything would be counted twice. */
extern bool gt_is_spare_copy;

#endif
