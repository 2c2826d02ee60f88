// Part of abi_check.cpp: the declarations in abi_memory.h.
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, size);
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, type);
SAME_FIELD(gt_hsa_pointer_info, hsa_amd_pointer_info_t, agentOwner);

SAME_FIELD(gt_hsa_pitched_ptr, hsa_pitched_ptr_t, base);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, x);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, y);
SAME_FIELD(gt_hsa_dim3, hsa_dim3_t, z);
