// Part of abi_check.cpp: the declarations in abi_profile.h, and version 1 in abi_aqlprofile.h.
#include <hsa_ven_amd_aqlprofile.h>

#include "hsa/abi/abi_aqlprofile.h"

#if HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 4
SAME_CONSTANT(HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG, 4)
#endif

static_assert(GT_AQL_VERSION_MAJOR == hsa_ven_amd_aqlprofile_VERSION_MAJOR);
static_assert(+GT_AQL_INFO_BLOCK_COUNTERS == +HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS);
static_assert(+GT_AQL_INFO_BLOCK_ID == +HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID);
static_assert(+GT_AQL_INFO_ENABLE_CMD == +HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD);
static_assert(same_call<gt_aql_get_info, decltype(&hsa_ven_amd_aqlprofile_get_info)>);

static_assert(sizeof(gt_aql_profile) == sizeof(hsa_ven_amd_aqlprofile_profile_t));
SAME_FIELD(gt_aql_profile, hsa_ven_amd_aqlprofile_profile_t, agent);
SAME_FIELD(gt_aql_profile, hsa_ven_amd_aqlprofile_profile_t, command_buffer.ptr);
SAME_FIELD(gt_aql_profile, hsa_ven_amd_aqlprofile_profile_t, command_buffer.size);
SAME_FIELD(gt_aql_id_query, hsa_ven_amd_aqlprofile_id_query_t, name);
SAME_FIELD(gt_aql_id_query, hsa_ven_amd_aqlprofile_id_query_t, id);
SAME_FIELD(gt_aql_id_query, hsa_ven_amd_aqlprofile_id_query_t, instance_count);
SAME_FIELD(gt_hsa_packet, hsa_ext_amd_aql_pm4_packet_t, header);
SAME_FIELD(gt_hsa_packet, hsa_ext_amd_aql_pm4_packet_t, completion_signal);

#include "abi_check_trace.h"
