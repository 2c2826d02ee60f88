// The part of abi_check.cpp for abi_faults.h.
#define SAME_EVENT_FIELD(field)                                                                    \
    static_assert(offsetof(gt_hsa_event, field) == offsetof(hsa_amd_event_t, memory_fault.field))

SAME_FIELD(gt_hsa_event, hsa_amd_event_t, event_type);
SAME_EVENT_FIELD(agent);
SAME_EVENT_FIELD(virtual_address);
SAME_EVENT_FIELD(fault_reason_mask);
static_assert(offsetof(gt_hsa_event, agent) == offsetof(hsa_amd_event_t, hw_exception.agent));
static_assert(same_call<gt_hsa_event_handler, hsa_amd_system_event_callback_t>);
