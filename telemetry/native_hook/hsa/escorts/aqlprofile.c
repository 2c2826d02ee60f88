/* Loading aqlprofile, and what counters and thread trace both ask of it. */
#include "aqlprofile.h"

#include <dlfcn.h>

#define LIBRARY "libhsa-amd-aqlprofile64.so"

const char gt_aql_too_old[] = "this " LIBRARY " is too old; that of ROCm 6.2 or later is needed";

static void *library;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gt_aql_get_info get_info;
static bool knows_agents, agents_are_stale;

static struct enabler {
    bool tried, made;
    struct gt_aql_buffers buffers;
    struct gt_hsa_packet packet;
} enablers[GT_MAX_DEVICES];

const char *gt_aql_open(void)
{
    GT_KEEP_ERRNO;
    if (gt_load_acquire(&library))
        return NULL;
    /* The runtime loads it first, from the folders that it searches. The library would abort if it
     * were ours alone, since it asks the runtime for this very table. */
    void *table[32];
    void *loaded = gt_hsa.system_get_major_extension_table(GT_HSA_EXTENSION_AMD_AQLPROFILE,
                                                           GT_AQL_VERSION_MAJOR, sizeof table,
                                                           table) == GT_HSA_STATUS_SUCCESS
                       ? dlopen(LIBRARY, RTLD_LAZY)
                       : NULL;
    if (!loaded) {
        dlerror();
        return "the ROCm runtime cannot load " LIBRARY "; install hsa-amd-aqlprofile, or put its "
               "folder on LD_LIBRARY_PATH";
    }
    gt_store(&get_info, (gt_aql_get_info)dlsym(loaded, "hsa_ven_amd_aqlprofile_get_info"));
    gt_store_release(&library, loaded);
    return NULL;
}

void *gt_aql_symbol(const char *name)
{
    void *loaded = gt_load_acquire(&library);
    void *symbol = loaded ? dlsym(loaded, name) : NULL;
    if (loaded && !symbol)
        dlerror(); /* Or the application would find our error. */
    return symbol;
}

void gt_aql_lock(void)
{
    pthread_mutex_lock(&lock);
}

void gt_aql_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool gt_aql_may_name_agents(void)
{
    knows_agents = true;
    return !agents_are_stale;
}

struct gt_hsa_packet gt_aql_packet(const struct gt_hsa_packet *made, uint64_t signal)
{
    struct gt_hsa_packet packet = *made;
    packet.header = GT_HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << GT_HSA_PACKET_HEADER_BARRIER;
    if (signal)
        packet.header |= GT_HSA_FENCE_SCOPE_SYSTEM << GT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    packet.completion_signal = signal;
    return packet;
}

/* The first call gives the commands' size, and the second writes them. */
static bool make_enabler(struct enabler *enabler, uint64_t agent)
{
    struct gt_aql_profile profile = {.agent = agent};
    struct gt_aql_descriptor *commands = &profile.command_buffer;
    enabler->buffers.agent = agent;
    if (!gt_aql_may_name_agents() ||
        get_info(&profile, GT_AQL_INFO_ENABLE_CMD, NULL) != GT_HSA_STATUS_SUCCESS ||
        gt_aql_allocate(&commands->ptr, commands->size, GT_AQL_DEVICE_ACCESS | GT_AQL_HOST_ACCESS,
                        &enabler->buffers) != GT_HSA_STATUS_SUCCESS ||
        get_info(&profile, GT_AQL_INFO_ENABLE_CMD, &enabler->packet) != GT_HSA_STATUS_SUCCESS) {
        gt_aql_release(&enabler->buffers);
        return false;
    }
    /* No barrier bit: it sets one register of its queue, and need not wait for anything. */
    enabler->packet.header = GT_HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    enabler->packet.completion_signal = 0;
    return true;
}

const struct gt_hsa_packet *gt_aql_enabler(uint64_t agent)
{
    if (!gt_load_acquire(&library) || !get_info)
        return NULL;
    struct enabler *enabler = &enablers[gt_hsa_device(agent)];
    gt_aql_lock();
    if (!enabler->tried)
        enabler->made = make_enabler(enabler, agent);
    enabler->tried = true;
    gt_aql_unlock();
    return enabler->made ? &enabler->packet : NULL;
}

void gt_aql_detach(bool in_use)
{
    gt_aql_lock();
    agents_are_stale = knows_agents;
    for (struct enabler *enabler = enablers; enabler < enablers + GT_MAX_DEVICES; enabler++) {
        if (!in_use)
            gt_aql_release(&enabler->buffers);
        *enabler = (struct enabler){0};
    }
    gt_aql_unlock();
}
