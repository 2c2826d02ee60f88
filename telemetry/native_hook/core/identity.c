/* Who this process is. A collector in another container cannot look, so the hook tells it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/segment.h"

/* Only these leave the process: an environment also holds secrets. */
static const char *const identifying_variables[] = {
    "OTEL_SERVICE_NAME",
    "OTEL_RESOURCE_ATTRIBUTES",
    "TRACEPARENT",
    "GPUTAP_CONTAINER",
    "RANK",
    "LOCAL_RANK",
    "WORLD_SIZE",
    "TORCHELASTIC_RUN_ID",
    "MASTER_ADDR",
    "MASTER_PORT",
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_MCA_ess_base_jobid",
    "PMIX_NAMESPACE",
    "PMI_RANK",
    "MPI_LOCALRANKID",
    "PMI_SIZE",
    "PBS_JOBID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_NTASKS",
    "PET_NODE_RANK",
    "PET_NNODES",
    "JOB_COMPLETION_INDEX",
};

#define MAX_ENVIRONMENT_BYTES 16384

static uint64_t environment(void)
{
    char *entries = malloc(MAX_ENVIRONMENT_BYTES);
    if (!entries)
        return 0;
    char *end = entries;
    for (size_t i = 0; i < GT_COUNT(identifying_variables); i++) {
        const char *name = identifying_variables[i], *value = getenv(name);
        if (value && (end - entries) + strlen(name) + strlen(value) + 2 <= MAX_ENVIRONMENT_BYTES)
            end = stpcpy(stpcpy(stpcpy(end, name), "="), value) + 1;
    }
    uint64_t string = gt_string(entries, end - entries);
    free(entries);
    return string;
}

static uint64_t string_of(const char *text)
{
    return gt_string(text, gt_min(strlen(text), NAME_MAX));
}

void gt_describe_process(struct gt_header *header, const char *source)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    header->pid = getpid();
    header->parent_pid = getppid();
    header->source = string_of(source);
    header->executable = string_of(program_invocation_short_name);
    header->host = string_of(host);
    header->environment = environment();
}
