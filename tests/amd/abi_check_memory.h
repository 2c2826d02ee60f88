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

#if HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 0x12
SAME_PLACE(GT_HSA_BATCH_COPY_INDEX, hsa_amd_memory_async_batch_copy);
static_assert(sizeof(gt_hsa_copy_op) == sizeof(hsa_amd_memory_copy_op_t));
static_assert(GT_HSA_COPY_OP_VERSION == HSA_AMD_MEMORY_COPY_OP_VERSION);

#define SAME_COPY_FIELD(field) SAME_FIELD(gt_hsa_copy_op, hsa_amd_memory_copy_op_t, field)
SAME_COPY_FIELD(type);
SAME_COPY_FIELD(num_entries);
SAME_COPY_FIELD(completion_signal);
SAME_COPY_FIELD(src_list);
SAME_COPY_FIELD(src_agent);
SAME_COPY_FIELD(dst_agent_list);
SAME_COPY_FIELD(dst_list);
SAME_COPY_FIELD(size_list);
SAME_COPY_FIELD(dst_size);

#define SAME_COPY_TYPE(name)                                                                       \
    static_assert(long(GT_HSA_COPY_OP_##name) == long(HSA_AMD_MEMORY_COPY_OP_LINEAR_##name))
SAME_COPY_TYPE(BROADCAST);
SAME_COPY_TYPE(SWAP);
SAME_COPY_TYPE(INDIRECT_SRC);
SAME_COPY_TYPE(INDIRECT_SRCDST);
#endif
