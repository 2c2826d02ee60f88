// Part of abi_check.cpp: the declarations in abi_memory.h.
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, size);
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, type);
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, agentOwner);

SAME_FIELD(gt_hsa_pitched_ptr, hsa_pitched_ptr_t, base);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, x);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, y);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, z);

static_assert(sizeof(gt_hsa_access) == sizeof(hsa_amd_memory_access_desc_t));
SAME_FIELD(gt_hsa_access, hsa_amd_memory_access_desc_t, permissions);
SAME_FIELD(gt_hsa_access, hsa_amd_memory_access_desc_t, agent_handle);

static_assert(sizeof(gt_hsa_copy_time) == sizeof(hsa_amd_profiling_async_copy_time_t));
SAME_FIELD(gt_hsa_copy_time, hsa_amd_profiling_async_copy_time_t, start);
SAME_FIELD(gt_hsa_copy_time, hsa_amd_profiling_async_copy_time_t, end);

static_assert(sizeof(gt_hsa_shared_signal::amd_signal) == sizeof(amd_signal_t));
static_assert(sizeof(gt_hsa_copy_op) == 128);
