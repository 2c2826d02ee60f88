/* Another HSA tool, of the kind that OTHER_TOOL names. It says at exit what it saw.
 *
 *   wrapper      calls the entry that it found to make a queue, as aqlprofile's tests do
 *   interceptor  makes an intercept queue itself and never destroys it, as AMD's profilers do
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hsa/abi/abi.h"

#ifdef PRIORITY
const uint32_t HSA_AMD_TOOL_PRIORITY = PRIORITY;
#endif

#define FOUND(table, index, name, ...)                                                             \
    gt_hsa_status (*name)(__VA_ARGS__), (**name##_slot)(__VA_ARGS__);
static struct {
    GT_HSA_BASE_ENTRIES(FOUND)
} found;

static bool intercepts, came_second;
static unsigned queues, kernels;

static void count_kernels(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                          void *data, gt_hsa_writer writer)
{
    (void)index, (void)data;
    for (uint64_t i = 0; i < count; i++)
        kernels += (packets[i].header & 0xff) == GT_HSA_PACKET_TYPE_KERNEL_DISPATCH;
    writer(packets, count);
}

static gt_hsa_status create(uint64_t agent, uint32_t size, uint32_t type, void *on_error,
                            void *data, uint32_t private_bytes, uint32_t group_bytes,
                            struct gt_hsa_queue **queue)
{
    queues++;
    if (!intercepts)
        return found.queue_create(agent, size, type, on_error, data, private_bytes, group_bytes,
                                  queue);
    return found.amd_queue_intercept_create(agent, size, type, on_error, data, private_bytes,
                                            group_bytes, queue)
               ?: found.amd_queue_intercept_register(*queue, count_kernels, NULL);
}

static gt_hsa_status keep_alive(struct gt_hsa_queue *queue)
{
    (void)queue;
    return GT_HSA_STATUS_SUCCESS;
}

__attribute__((destructor)) static void report(void)
{
    if (queues)
        printf("{\"queues\":%u,\"kernels\":%u,\"came_second\":%s}\n", queues, kernels,
               came_second ? "true" : "false");
}

bool OnLoad(struct gt_hsa_tables *tables)
{
#define FIND(table, index, name, ...)                                                              \
    found.name##_slot = (void *)&tables->table->entries[index];                                    \
    found.name = *found.name##_slot;
    GT_HSA_BASE_ENTRIES(FIND)

    Dl_info owner;
    came_second = dladdr(found.queue_create, &owner) && strstr(owner.dli_fname, "libgputap");
    intercepts = strcmp(getenv("OTHER_TOOL"), "interceptor") == 0;
    *found.queue_create_slot = create;
    if (intercepts)
        *found.queue_destroy_slot = keep_alive;
    return true;
}
