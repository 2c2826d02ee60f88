/* A program that stays, and keeps queues and memory for as long as its input says. */
#include "hsa_support.h"
#include "scenario.h"

#define MOST 16

static hsa_queue_t *queues[MOST];
static void *blocks[MOST];

static void launch(hsa_queue_t *queue, const char *kernel, unsigned count)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], kernel, 1000);
    while (count--)
        submit(queue, &packet, 1);
    drain(queue);
}

static void obey(char **args)
{
    char line[200], word[100];
    for (unsigned slot, number; fgets(line, sizeof line, stdin);) {
        int fields = sscanf(line, "%99s %u %u", word, &slot, &number);
        REQUIRE(fields >= 2 && slot < MOST);
        if (strcmp(word, "create") == 0)
            queues[slot] = new_queue(&gpus[0], 256);
        else if (strcmp(word, "destroy") == 0)
            CHECK(hsa_queue_destroy(queues[slot]));
        else if (strcmp(word, "free") == 0)
            CHECK(hsa_amd_memory_pool_free(blocks[slot]));
        else if (fields < 3)
            errx(2, "%s needs a slot and a number", word);
        else if (strcmp(word, "allocate") == 0)
            blocks[slot] = allocate(gpus[0].coarse_pool, number * MIB);
        else
            launch(queues[slot], word, number);
        puts("{}");
        fflush(stdout);
    }
}

static const struct scenario scenarios[] = {
    {"obey", obey, 0,
     "lines of input: create Q, destroy Q, allocate B MIB, free B, KERNEL Q COUNT"},
    {0},
};

int main(int argc, char **argv)
{
    return run_scenario(scenarios, argc, argv);
}
