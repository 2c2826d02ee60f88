/* What the runtime calls in a library that HSA_TOOLS_LIB names, or that was preloaded. */
#include <dlfcn.h>

#include "hsa/escorts/escort.h"

/* Timing a dispatch costs the CPU about 300 ns. The rest is an allowance, not a measurement, for
 * the GPU's stamping of the signal. */
enum {
    SAMPLE_COST_NS = 1000,
};

struct gt_hsa_api gt_hsa;
struct gt_hsa_slots gt_hsa_slots;
struct gt_hsa_other_tool gt_hsa_other_tool;

/* Orders the tools that the runtime finds already loaded, which follow those that are named. After
 * AMD's own we are nearest the application, and see its packets and signals rather than theirs. */
const uint32_t HSA_AMD_TOOL_PRIORITY = 2000;

/* The runtime holds its own lock around both calls. */
static bool attached;

static bool has_entry(const struct gt_hsa_table *table, size_t index)
{
    return sizeof *table + (index + 1) * sizeof table->entries[0] <= table->version.minor_id;
}

static bool find_entries(struct gt_hsa_tables *tables)
{
    if (tables->core_->version.major_id != GT_HSA_CORE_API_TABLE_MAJOR_VERSION ||
        tables->amd_ext_->version.major_id != GT_HSA_AMD_EXT_API_TABLE_MAJOR_VERSION)
        return false;
#define FIND(table, index, name, ...)                                                              \
    if (!has_entry(tables->table, index))                                                          \
        return false;                                                                              \
    gt_hsa_slots.name = (void *)&tables->table->entries[index];                                    \
    gt_hsa.name = *gt_hsa_slots.name;
#define FIND_PLAIN(result, ...) FIND(__VA_ARGS__)
    GT_HSA_ENTRIES(FIND)
    GT_HSA_PLAIN_ENTRIES(FIND_PLAIN)
    return true;
}

void *gt_hsa_replace_newer(struct gt_hsa_table *amd, uint32_t step, size_t index, void *with)
{
    if (amd->version.step_id < step || !has_entry(amd, index))
        return NULL;
    void *before = amd->entries[index];
    amd->entries[index] = with;
    return before;
}

/* The runtime's own entries lie in the same file as its tables. */
static bool is_another_tools(const struct gt_hsa_tables *tables, void *entry)
{
    Dl_info runtime, owner;
    return !dladdr(tables->core_, &runtime) || !dladdr(entry, &owner) ||
           runtime.dli_fbase != owner.dli_fbase;
}

bool OnLoad(struct gt_hsa_tables *tables, uint64_t runtime_version, uint64_t failed_tool_count,
            const char *const *failed_tool_names)
{
    (void)runtime_version, (void)failed_tool_count, (void)failed_tool_names;
    /* Named twice, we would take our own replacements for the runtime's entries. */
    if (attached)
        return true;
    if (!gt_start("hsa", SAMPLE_COST_NS) || !gt_active())
        return false;
    if (!find_entries(tables)) {
        gt_degrade(GT_STATE_ASIDE,
                   "this ROCm's API tables are of a version that gputap does not "
                   "know, so none of their entries is safe to use; it supports ROCm 6.0 to 7");
        return false;
    }
    gt_hsa_other_tool = (struct gt_hsa_other_tool){
        .creates_queues = is_another_tools(tables, gt_hsa.queue_create),
        .destroys_queues = is_another_tools(tables, gt_hsa.queue_destroy),
        .copies = is_another_tools(tables, gt_hsa.amd_memory_async_copy),
    };
    gt_hsa_attach_agents();
    gt_hsa_attach_memory();
    gt_hsa_attach_signals();
    gt_hsa_attach_waits(tables->amd_ext_);
    gt_hsa_attach_copies(tables->amd_ext_);
    gt_hsa_attach_escorts();
    gt_hsa_attach_queues(tables->amd_ext_);
    attached = true;
    return true;
}

/* The runtime restores its tables itself. Most programs exit without coming here. */
void OnUnload(void)
{
    if (attached && gt_owns_segment()) {
        gt_hsa_detach_queues();
        gt_hsa_detach_escorts();
        gt_hsa_detach_copies();
        gt_hsa_detach_signals();
        gt_hsa_detach_kernels();
        gt_hsa_detach_memory();
        gt_hsa_detach_agents();
    }
    attached = false;
}
