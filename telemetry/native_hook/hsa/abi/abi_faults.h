/* The part of ROCr's interface by which it tells of faults. See abi.h. */
#ifndef GT_HSA_ABI_FAULTS_H
#define GT_HSA_ABI_FAULTS_H

#include <stdint.h>

#define GT_HSA_FAULT_CONSTANTS(X)                                                                  \
    X(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, 0x1009)                                              \
    X(HSA_STATUS_ERROR_EXCEPTION, 0x1016)                                                          \
    X(HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION, 41)                                              \
    X(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION, 42)                                                    \
    X(HSA_AMD_GPU_MEMORY_FAULT_EVENT, 0)                                                           \
    X(HSA_AMD_GPU_HW_EXCEPTION_EVENT, 1)                                                           \
    X(HSA_AMD_MEMORY_FAULT_DRAMECC, 1 << 4)                                                        \
    X(HSA_AMD_MEMORY_FAULT_SRAMECC, 1 << 6)

/* The start of hsa_amd_event_t. Every kind has the agent; the rest is a memory fault's. */
struct gt_hsa_event {
    uint32_t event_type;
    uint64_t agent;
    uint64_t virtual_address;
    uint32_t fault_reason_mask;
};

typedef uint32_t (*gt_hsa_event_handler)(const struct gt_hsa_event *event, void *data);

#define GT_HSA_FAULT_ENTRIES(X)                                                                    \
    X(amd_ext_, 36, amd_register_system_event_handler, gt_hsa_event_handler, void *)

#endif
