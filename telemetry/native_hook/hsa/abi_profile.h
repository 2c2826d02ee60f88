/* The part of abi.h that only counters and thread trace need. */
#ifndef GT_HSA_ABI_PROFILE_H
#define GT_HSA_ABI_PROFILE_H

#define GT_HSA_PROFILE_CONSTANTS(X)

#define GT_HSA_PROFILE_ENTRIES(X)

#endif
