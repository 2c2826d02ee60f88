/* The part of abi.h that only counters and thread trace need. */
#ifndef GT_HSA_ABI_PROFILE_H
#define GT_HSA_ABI_PROFILE_H

#define GT_HSA_PROFILE_CONSTANTS(X)                                                                \
    X(HSA_EXTENSION_AMD_AQLPROFILE, 0x202)                                                         \
    X(HSA_STATUS_ERROR_INVALID_ARGUMENT, 0x1001)                                                   \
    X(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, 0xa002)                                               \
    X(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES, 0xa00c)                                               \
    X(HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE, 0xa00d)                                         \
    X(HSA_AMD_AGENT_INFO_NUM_XCC, 0xa111)

/* ROCm 6.0 lacks it, and refuses it. */
enum {
    GT_HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG = 4,
};

/* clang-format off */
#define GT_HSA_PROFILE_ENTRIES(X)                                                                  \
    X(core_, 87, executable_get_info, uint64_t, uint32_t, void *)                                  \
    X(core_, 98, system_get_major_extension_table, uint16_t, uint16_t, size_t, void *)
/* clang-format on */

#endif
