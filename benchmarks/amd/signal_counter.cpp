/* Counts live signals. Loaded before the hook, it sees the hook's as well as the program's. */
#include <hsa_api_trace.h>

#include "turns.h"

static CoreApiTable core;
static AmdExtTable amd;

static hsa_status_t counted(hsa_status_t status, int change)
{
    if (status == HSA_STATUS_SUCCESS)
        __atomic_fetch_add(&tools.live_signals, change, __ATOMIC_RELAXED);
    return status;
}

extern "C" bool OnLoad(HsaApiTable *tables, uint64_t, uint64_t, const char *const *)
{
    core = *tables->core_;
    amd = *tables->amd_ext_;
    tables->core_->hsa_signal_create_fn = [](auto... arguments) {
        return counted(core.hsa_signal_create_fn(arguments...), 1);
    };
    tables->amd_ext_->hsa_amd_signal_create_fn = [](auto... arguments) {
        return counted(amd.hsa_amd_signal_create_fn(arguments...), 1);
    };
    tables->core_->hsa_signal_destroy_fn = [](hsa_signal_t signal) {
        return counted(core.hsa_signal_destroy_fn(signal), -1);
    };
    return true;
}
