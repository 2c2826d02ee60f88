/* Programs whose kernel faults, with handlers of their own or with none. */
#include <semaphore.h>

#include "hsa_support.h"
#include "scenario.h"

static sem_t handled;
static hsa_queue_t *queue;

static hsa_status_t on_event(const hsa_amd_event_t *event, void *data)
{
    printf("{\"address\":%lu}\n", event->memory_fault.virtual_address);
    sem_post(data);
    return HSA_STATUS_SUCCESS;
}

static void on_error(hsa_status_t status, hsa_queue_t *source, void *data)
{
    printf("{\"status\":%d,\"own_queue\":%d}\n", status, source == queue);
    sem_post(data);
}

static void fault(char **args)
{
    bool handles = strcmp(args[1], "handled") == 0;
    sem_init(&handled, 0, 0);
    if (handles)
        CHECK(hsa_amd_register_system_event_handler(on_event, &handled));
    const struct device *gpu = &gpus[gpu_count - 1];
    CHECK(hsa_queue_create(gpu->agent, 64, HSA_QUEUE_TYPE_MULTI, handles ? on_error : NULL,
                           &handled, UINT32_MAX, UINT32_MAX, &queue));
    hsa_kernel_dispatch_packet_t packets[] = {kernel_packet(gpu, "noop", 0),
                                              kernel_packet(gpu, args[0], 0xdead000)};
    submit(queue, packets, 2);
    sem_wait(&handled);
    CHECK(hsa_queue_destroy(queue));
}

static const struct scenario scenarios[] = {
    {"fault", fault, 2, "KERNEL handled|unhandled: run a kernel that faults, on the last GPU"},
    {0},
};

int main(int argc, char **argv)
{
    return run_scenario(scenarios, argc, argv);
}
