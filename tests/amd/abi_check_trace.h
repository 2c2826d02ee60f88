// Part of abi_check.cpp: the declarations in abi_trace.h that the runtime's headers have.
#include <hsa_ven_amd_loader.h>

#include "hsa/abi/abi_trace.h"

GT_HSA_TRACE_CONSTANTS(SAME_CONSTANT)
#if HSA_AMD_EXT_API_TABLE_STEP_VERSION >= 4
GT_HSA_TRACE_PARAMETERS(SAME_CONSTANT)
#endif

using Loader = hsa_ven_amd_loader_1_03_pfn_t;
#define SAME_LOADER_CALL(name)                                                                     \
    static_assert(                                                                                 \
        offsetof(gt_hsa_loader, name) == offsetof(Loader, hsa_ven_amd_loader_##name) &&            \
        same_call<decltype(gt_hsa_loader::name), decltype(Loader::hsa_ven_amd_loader_##name)>)
static_assert(sizeof(gt_hsa_loader) == sizeof(Loader));
SAME_LOADER_CALL(query_host_address);
SAME_LOADER_CALL(executable_iterate_loaded_code_objects);
SAME_LOADER_CALL(loaded_code_object_get_info);
SAME_LOADER_CALL(iterate_executables);
