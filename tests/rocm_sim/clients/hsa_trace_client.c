/* A program to take thread traces of. It does what each line of its input says, and answers "ok".
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hsa_support.h"
#include "scenario.h"

static struct device *gpu;
static hsa_queue_t *queues[8];
static uint64_t *arguments;
static hsa_signal_t gate;
static hsa_executable_t earlier;

static hsa_queue_t *queue(void)
{
    hsa_queue_t **slot = &queues[gpu - gpus];
    return *slot ? *slot : (*slot = new_queue(gpu, 64));
}

/* The arguments are shared, so that launches allocate nothing that lasts. */
static void start(char **args)
{
    static unsigned launches;
    hsa_kernel_dispatch_packet_t packet = kernel_packet(gpu, args[0], 0);
    if (!arguments)
        arguments = packet.kernarg_address;
    else
        CHECK(hsa_amd_memory_pool_free(packet.kernarg_address));
    uint64_t *own = packet.kernarg_address = &arguments[launches++ % 64 * 8];
    *own = strtoull(args[1], NULL, 10) * MS;
    submit(queue(), &packet, 1);
}

static void launch(char **args)
{
    start(args);
    drain(queue());
}

static void close_gate(char **args)
{
    gate = new_signal(1);
    hsa_barrier_and_packet_t barrier = {.header = HSA_PACKET_TYPE_BARRIER_AND,
                                        .dep_signal = {gate}};
    submit(queue(), &barrier, 1);
}

static void open_gate(char **args)
{
    hsa_signal_store_screlease(gate, 0);
    drain(queue());
}

static void use_gpu(char **args)
{
    gpu = &gpus[atoi(args[0])];
}

static void destroy_queue(char **args)
{
    CHECK(hsa_queue_destroy(queue()));
    queues[gpu - gpus] = NULL;
}

static void load(char **args)
{
    earlier = gpu->kernels;
    for (int i = atoi(args[1]); i > 0; i--)
        load_kernels(gpu, args[0]);
}

static void load_from_memory(char **args)
{
    int file = open(KERNELS, O_RDONLY);
    size_t size = lseek(file, 0, SEEK_END);
    char *elf = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pread(file, elf, size, 0) == (ssize_t)size);
    close(file);
    hsa_code_object_reader_t reader;
    CHECK(hsa_code_object_reader_create_from_memory(elf, size, &reader));
    CHECK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                    &gpu->kernels));
    CHECK(hsa_executable_load_agent_code_object(gpu->kernels, gpu->agent, reader, NULL, NULL));
    CHECK(hsa_executable_freeze(gpu->kernels, NULL));
    CHECK(hsa_code_object_reader_destroy(reader));
    if (strcmp(args[0], "lose") == 0)
        REQUIRE(mprotect(elf, size, PROT_NONE) == 0);
}

static void swap(char **args)
{
    hsa_executable_t later = gpu->kernels;
    gpu->kernels = earlier;
    earlier = later;
}

static void unload(char **args)
{
    CHECK(hsa_executable_destroy(gpu->kernels));
}

static void shut_down(char **args)
{
    stop_runtime();
}

static void restart(char **args)
{
    memset(queues, 0, sizeof queues);
    arguments = NULL;
    start_runtime();
}

static int count_sockets(void)
{
    int count = 0;
    DIR *listing = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(listing));) {
        char target[8] = "";
        readlinkat(dirfd(listing), entry->d_name, target, sizeof target - 1);
        count += strcmp(target, "socket:") == 0;
    }
    closedir(listing);
    return count;
}

static void fork_and_count(char **args)
{
    int status;
    if (fork() == 0)
        _exit(count_sockets());
    wait(&status);
    printf("%d %d ", count_sockets(), WEXITSTATUS(status));
}

static const struct scenario steps[] = {
    {"start", start, 2, "KERNEL MS: launches it"},
    {"launch", launch, 2, "KERNEL MS: and waits for it"},
    {"close-gate", close_gate, 0, "holds up the queue"},
    {"open-gate", open_gate, 0, "lets it go on, and waits for it"},
    {"gpu", use_gpu, 1, "N: turns to that GPU"},
    {"destroy-queue", destroy_queue, 0, "whatever is in it; the next launch makes another"},
    {"load", load, 2, "FILE COPIES: launches then use the last copy"},
    {"load-memory", load_from_memory, 1, "keep|lose: the bytes, afterwards"},
    {"swap", swap, 0, "between the code from before and after the last load"},
    {"unload", unload, 0, "the code that launches use"},
    {"shut-down", shut_down, 0, "the runtime"},
    {"restart", restart, 0, "the runtime, after that"},
    {"fork", fork_and_count, 0, "prints how many sockets the parent and a child have"},
    {0},
};

int main(int argc, char **argv)
{
    start_runtime();
    gpu = &gpus[0];
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char *words[5] = {argv[0]}, *rest = line;
        int count = 1;
        while (count < 5 && (words[count] = strtok_r(NULL, " \n", &rest)))
            count++;
        choose_scenario(steps, count, words)->run(words + 2);
        puts("ok");
        fflush(stdout);
    }
    return 0;
}
