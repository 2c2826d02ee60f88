/* Loads the hook, which HOOK names, with a table of the step STEP that has batched copies. Then
 * submits one batch between the CPU and the first GPU, and waits on each copy's own signal. */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "hsa/abi/abi.h"

#define INDEX(table, index, name, ...) name##_index = index,
#define PLAIN_INDEX(result, ...) INDEX(__VA_ARGS__)
enum {
    GT_HSA_ENTRIES(INDEX) GT_HSA_PLAIN_ENTRIES(PLAIN_INDEX)
};

static uint64_t agents[2], agent_count;
static uint32_t received;

static gt_hsa_status note_agent(uint64_t agent, void *unused)
{
    (void)unused;
    if (agent_count < 2)
        agents[agent_count++] = agent;
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status batch_copy(const struct gt_hsa_copy_op *ops, uint32_t count,
                                uint32_t wait_count, const uint64_t *waits)
{
    (void)ops, (void)wait_count, (void)waits;
    received += count;
    return GT_HSA_STATUS_SUCCESS;
}

bool OnLoad(struct gt_hsa_tables *real, uint64_t version, uint64_t failures, const char **names)
{
    bool (*load_hook)(struct gt_hsa_tables *, uint64_t, uint64_t, const char **) =
        dlsym(dlopen(getenv("HOOK"), RTLD_NOW), "OnLoad");
    size_t bytes = sizeof(struct gt_hsa_table) + (GT_HSA_BATCH_COPY_INDEX + 1) * sizeof(void *);
    struct gt_hsa_tables tables = *real;
    struct gt_hsa_table *amd = tables.amd_ext_ = calloc(1, bytes);
    memcpy(amd, real->amd_ext_, real->amd_ext_->version.minor_id);
    amd->version.minor_id = bytes;
    amd->version.step_id = strtol(getenv("STEP"), NULL, 0);
    amd->entries[GT_HSA_BATCH_COPY_INDEX] = batch_copy;
    load_hook(&tables, version, failures, names);

    gt_hsa_status (*iterate_agents)(gt_hsa_visitor, void *) =
        real->core_->entries[iterate_agents_index];
    iterate_agents(note_agent, NULL);
    uint64_t cpu = agents[0], gpu = agents[1], gpus[] = {gpu, gpu};
    void *nowhere[2] = {0};
    struct gt_hsa_copy_op ops[] = {
        {.version = 1, .src_agent = gpu, .dst_agent = cpu, .size = 1},
        {.version = 1,
         .num_entries = 2,
         .src_agent = cpu,
         .src_list = nowhere,
         .dst_agent_list = gpus,
         .dst_list = nowhere,
         .size_list = (size_t[]){10, 20}},
        {.version = 1,
         .type = GT_HSA_COPY_OP_BROADCAST,
         .num_entries = 2,
         .src_agent = cpu,
         .dst_agent_list = gpus,
         .dst_list = nowhere,
         .size = 100},
        {.version = 1,
         .type = GT_HSA_COPY_OP_SWAP,
         .src_agent = cpu,
         .dst_agent = gpu,
         .size = 1000,
         .dst_size = 1000},
    };
    gt_hsa_status (*create_signal)(int64_t, uint32_t, const uint64_t *, uint64_t *) =
        real->core_->entries[signal_create_index];
    int64_t (*wait)(uint64_t, uint32_t, int64_t, uint64_t, uint32_t) =
        real->core_->entries[signal_wait_scacquire_index];
    for (int i = 0; i < 4; i++)
        create_signal(0, 0, NULL, &ops[i].completion_signal);
    __typeof__(&batch_copy) entry = amd->entries[GT_HSA_BATCH_COPY_INDEX];
    if (entry(ops, 4, 0, NULL) != GT_HSA_STATUS_SUCCESS || received != 4)
        errx(1, "the batch was not forwarded");
    for (int i = 0; i < 4; i++)
        wait(ops[i].completion_signal, GT_HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, 0);
    return true;
}
