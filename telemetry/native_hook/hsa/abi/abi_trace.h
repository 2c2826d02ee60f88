/* What only thread trace relies on in the runtime and in aqlprofile, in the manner of abi.h. */
#ifndef GT_HSA_ABI_TRACE_H
#define GT_HSA_ABI_TRACE_H

#include "abi_aqlprofile.h"

#define GT_HSA_LOADER_INFO(X, name, value)                                                         \
    X(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##name, value)
#define GT_HSA_TRACE_CONSTANTS(X)                                                                  \
    X(HSA_EXTENSION_AMD_LOADER, 0x201)                                                             \
    X(HSA_EXECUTABLE_INFO_STATE, 2)                                                                \
    X(HSA_EXECUTABLE_STATE_FROZEN, 1)                                                              \
    GT_HSA_LOADER_INFO(X, AGENT, 3)                                                                \
    GT_HSA_LOADER_INFO(X, CODE_OBJECT_STORAGE_MEMORY_BASE, 5)                                      \
    GT_HSA_LOADER_INFO(X, CODE_OBJECT_STORAGE_MEMORY_SIZE, 6)                                      \
    GT_HSA_LOADER_INFO(X, LOAD_DELTA, 8)                                                           \
    GT_HSA_LOADER_INFO(X, LOAD_BASE, 9)                                                            \
    GT_HSA_LOADER_INFO(X, LOAD_SIZE, 10)                                                           \
    GT_HSA_LOADER_INFO(X, URI_LENGTH, 11)                                                          \
    GT_HSA_LOADER_INFO(X, URI, 12)

/* ROCm 6.0's headers lack the last two. */
#define GT_HSA_TRACE_PARAMETERS(X)                                                                 \
    X(HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_COMPUTE_UNIT_TARGET, 0)                                \
    X(HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_SE_MASK, 5)                                            \
    X(HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_SIMD_SELECTION, 8)                                     \
    X(HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_ATT_BUFFER_SIZE, 10)

enum {
    GT_HSA_TRACE_CONSTANTS(GT_HSA_ENUMERATOR) GT_HSA_TRACE_PARAMETERS(GT_HSA_ENUMERATOR)
};

/* Version 1.03 of the loader extension's table. */
typedef gt_hsa_status (*gt_hsa_code_visitor)(uint64_t executable, uint64_t code, void *data);
struct gt_hsa_loader {
    gt_hsa_status (*query_host_address)(const void *, const void **);
    void *query_segment_descriptors, *query_executable;
    gt_hsa_status (*executable_iterate_loaded_code_objects)(uint64_t, gt_hsa_code_visitor, void *);
    gt_hsa_status (*loaded_code_object_get_info)(uint64_t, uint32_t, void *);
    void *code_object_reader_create_from_file_with_offset_size;
    gt_hsa_status (*iterate_executables)(gt_hsa_visitor, void *);
};

/* Version 2 of aqlprofile. */

struct gt_aql_att_parameter {
    uint32_t parameter_name, value;
};

struct gt_aql_att_profile {
    uint64_t agent;
    const struct gt_aql_att_parameter *parameters;
    uint32_t parameter_count;
};

struct gt_aql_att_packets {
    struct gt_hsa_packet start_packet, stop_packet;
};

struct gt_aql_att_codeobj {
    uint64_t id, addr, size, agent;
    uint32_t isUnload : 1, fromStart : 1;
};

typedef gt_hsa_status (*gt_aql_att_visitor)(uint32_t engine, void *bytes, uint64_t size, void *);

/* clang-format off */
#define GT_AQL_ATT_CALLS(X)                                                                        \
    X(gt_hsa_status, att_create_packets, uint64_t *, struct gt_aql_att_packets *,                  \
      struct gt_aql_att_profile, gt_aql_allocator, gt_aql_deallocator, gt_aql_copier, void *)      \
    X(gt_hsa_status, att_codeobj_marker, struct gt_hsa_packet *, uint64_t *,                       \
      struct gt_aql_att_codeobj, gt_aql_allocator, gt_aql_deallocator, void *)                     \
    X(gt_hsa_status, att_iterate_data, uint64_t, gt_aql_att_visitor, void *)                       \
    X(void, att_delete_packets, uint64_t)
/* clang-format on */

#endif
