/* What of the requests fits a GPU, the packets that read it, and the values that they leave. */
#include <stdlib.h>
#include <string.h>

#include "counters.h"

static struct {
#define FIELD(result, name, ...) result (*name)(__VA_ARGS__);
    GT_AQL_PMC_CALLS(FIELD)
    GT_AQL_NEWER_CALLS(FIELD)
} library;

struct job {
    struct gt_counter_plan *plan;
    const struct gt_counter_requests *requests;
    uint64_t agent, registered;
    char architecture[65];
    bool succeeded;
};

struct parsing {
    const struct gt_counter_plan *plan;
    uint64_t handle;
    uint64_t *values;
    uint32_t seen; /* A bit for each counter. */
    gt_hsa_status status;
};

const char *gt_counter_sets_open(void)
{
    const char *reason = gt_aql_open();
    if (reason)
        return reason;
#define FIND(result, name, ...) library.name = gt_aql_symbol("aqlprofile_" #name);
#define REQUIRE(result, name, ...)                                                                 \
    if (!library.name)                                                                             \
        return gt_aql_too_old;
    GT_AQL_PMC_CALLS(FIND)
    GT_AQL_NEWER_CALLS(FIND)
    GT_AQL_PMC_CALLS(REQUIRE)
    return gt_aql_start_thread() ? NULL : "a thread could not be started";
}

static uint32_t number_of(uint64_t agent, uint32_t attribute)
{
    uint32_t number = 0;
    gt_hsa.agent_get_info(agent, attribute, &number);
    return number;
}

static bool register_agent(struct job *job)
{
    static char first_architecture[sizeof job->architecture];
    static struct gt_aql_agent_info first;
    gt_hsa.agent_get_info(job->agent, GT_HSA_AGENT_INFO_NAME, job->architecture);
    struct gt_aql_agent_info info = {
        .agent_gfxip = job->architecture,
        .xcc_num = number_of(job->agent, GT_HSA_AMD_AGENT_INFO_NUM_XCC) ?: 1,
        .se_num = number_of(job->agent, GT_HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES),
        .cu_num = number_of(job->agent, GT_HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT),
        .shader_arrays_per_se =
            number_of(job->agent, GT_HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE),
        .domain = number_of(job->agent, GT_HSA_AMD_AGENT_INFO_DOMAIN),
        .location_id = number_of(job->agent, GT_HSA_AMD_AGENT_INFO_BDFID),
    };
    if (!first_architecture[0]) {
        strcpy(first_architecture, job->architecture);
        first = info;
    }
    /* The library can mistake one registered GPU for another, and write the wrong registers. */
    if (strcmp(job->architecture, first_architecture) != 0 || info.xcc_num != first.xcc_num ||
        info.se_num != first.se_num || info.cu_num != first.cu_num) {
        gt_counters_tell("they are read only on GPUs of the same kind as the first that was used");
        return false;
    }
    /* It divides by these. */
    if (info.se_num >= info.xcc_num && info.shader_arrays_per_se &&
        (library.register_agent_info
             ? library.register_agent_info(&job->registered, &info, GT_AQL_AGENT_VERSION_V1)
             : library.register_agent(&job->registered, &info)) == GT_HSA_STATUS_SUCCESS)
        return true;
    gt_counters_tell("aqlprofile does not support this %s", job->architecture);
    return false;
}

/* Two names for one event share its register. */
static bool is_repeat(const struct gt_counter_plan *plan, const struct gt_planned_counter *counter)
{
    for (const struct gt_planned_counter *other = plan->counters; other < counter; other++) {
        if (other->block == counter->block && other->event == counter->event)
            return true;
    }
    return false;
}

static void plan_counter(struct job *job, const struct gt_counter_request *request)
{
    struct gt_counter_plan *plan = job->plan;
    int event = gt_counter_event(request, job->architecture);
    struct gt_aql_id_query block = {.name = request->block};
    struct gt_aql_event example = {0};
    struct gt_aql_pmc_profile profile = {job->registered, &example, 1};
    uint32_t registers = 0, taken = 0;
    if (event >= 0 &&
        library.get_pmc_info(&profile, GT_AQL_INFO_BLOCK_ID, &block) == GT_HSA_STATUS_SUCCESS) {
        example.block_name = block.id;
        library.get_pmc_info(&profile, GT_AQL_INFO_BLOCK_COUNTERS, &registers);
    }
    if (!registers || !block.instance_count) {
        gt_counters_tell("%s is not available on %s", request->name, job->architecture);
        return;
    }
    struct gt_planned_counter *counter = &plan->counters[plan->count];
    *counter = (struct gt_planned_counter){request->name, block.id, event, block.instance_count};
    for (const struct gt_planned_counter *other = plan->counters; other <= counter; other++)
        taken += other->block == block.id && !is_repeat(plan, other);
    if (taken <= registers)
        plan->count++;
    else
        gt_counters_tell("%s does not fit, since %s counts only %u events at a time", request->name,
                         request->block, registers);
}

static bool make_sets(struct job *job)
{
    struct gt_counter_plan *plan = job->plan;
    size_t most = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        most += plan->counters[i].instances;
    struct gt_aql_event *events = malloc(most * sizeof *events);
    struct gt_aql_pmc_profile profile = {job->registered, events, 0};
    for (uint32_t i = 0; events && i < plan->count; i++) {
        const struct gt_planned_counter *counter = &plan->counters[i];
        for (uint32_t n = 0; n < counter->instances && !is_repeat(plan, counter); n++)
            events[profile.event_count++] =
                (struct gt_aql_event){n, counter->event, 0, counter->block};
    }
    bool made = events;
    for (uint32_t i = 0; made && i < GT_READINGS_IN_FLIGHT; i++) {
        struct gt_counter_set *set = &plan->sets[i];
        set->buffers.agent = job->agent;
        made = library.pmc_create_packets(&set->handle, &set->packets, profile, gt_aql_allocate,
                                          gt_aql_free, gt_aql_copy,
                                          &set->buffers) == GT_HSA_STATUS_SUCCESS;
    }
    free(events);
    return made;
}

static gt_hsa_status add_value(struct gt_aql_event event, uint64_t place, uint64_t value,
                               void *data)
{
    (void)place;
    struct parsing *parsing = data;
    for (uint32_t i = 0; i < parsing->plan->count; i++) {
        const struct gt_planned_counter *counter = &parsing->plan->counters[i];
        if (counter->block == event.block_name && counter->event == event.event_id) {
            parsing->values[i] += value;
            parsing->seen |= 1u << i;
        }
    }
    return GT_HSA_STATUS_SUCCESS;
}

static void parse(void *data)
{
    struct parsing *parsing = data;
    memset(parsing->values, 0, parsing->plan->count * sizeof *parsing->values);
    parsing->status = library.pmc_iterate_data(parsing->handle, add_value, parsing);
}

static void make_plan(void *data)
{
    struct job *job = data;
    if (!register_agent(job))
        return;
    for (uint32_t i = 0; i < job->requests->count; i++)
        plan_counter(job, &job->requests->asked[i]);
    if (job->plan->count && !make_sets(job))
        gt_counters_tell(
            "aqlprofile could not prepare them; if memory is not short, ask for fewer");
    else
        job->succeeded = job->plan->count;
}

bool gt_counter_plan_make(struct gt_counter_plan *plan, uint64_t agent,
                          const struct gt_counter_requests *requests)
{
    struct job job = {.plan = plan, .requests = requests, .agent = agent};
    gt_aql_call(make_plan, &job);
    gt_hsa_escort_poll_before_exit();
    if (!job.succeeded)
        gt_counter_plan_release(plan);
    return job.succeeded;
}

bool gt_counter_set_read(const struct gt_counter_plan *plan, const struct gt_counter_set *set,
                         uint64_t *values)
{
    struct parsing parsing = {.plan = plan, .handle = set->handle, .values = values};
    gt_aql_call(parse, &parsing);
    return parsing.status == GT_HSA_STATUS_SUCCESS && parsing.seen == (1u << plan->count) - 1;
}

void gt_counter_plan_release(struct gt_counter_plan *plan)
{
    gt_aql_lock();
    for (struct gt_counter_set *set = plan->sets; set < plan->sets + GT_READINGS_IN_FLIGHT; set++) {
        if (set->handle)
            library.pmc_delete_packets(set->handle);
        gt_aql_release(&set->buffers);
    }
    gt_aql_unlock();
    *plan = (struct gt_counter_plan){0};
}
