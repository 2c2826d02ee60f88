/* Access, virtual memory, failures, and kernels that are named as HIP's are. */
#include <pthread.h>
#include <sys/mman.h>

#include "hsa_support.h"
#include "scenario.h"

static void grant(char **args)
{
    void *memory;
    CHECK(hsa_amd_memory_pool_allocate(gpus[0].coarse_pool, 6 * MIB, 0, &memory));
    CHECK(hsa_amd_agents_allow_access(1, &gpus[1].agent, NULL, memory));
    CHECK(hsa_memory_assign_agent(memory, gpus[0].agent, HSA_ACCESS_PERMISSION_RO));
}

static void set_access(void *address, size_t bytes, hsa_access_permission_t permission)
{
    hsa_amd_memory_access_desc_t access = {permission, gpus[0].agent};
    CHECK(hsa_amd_vmem_set_access(address, bytes, &access, 1));
}

static void virtual_memory(char **args)
{
    const size_t bytes = 6 * MIB;
    char *address;
    hsa_amd_vmem_alloc_handle_t handle, retained;
    CHECK(hsa_amd_vmem_address_reserve((void **)&address, 2 * bytes, 0, 0));
    CHECK(hsa_amd_vmem_handle_create(gpus[0].coarse_pool, bytes, MEMORY_TYPE_PINNED, 0, &handle));
    CHECK(hsa_amd_vmem_map(address, bytes, 0, handle, 0));
    CHECK(hsa_amd_vmem_map(address + bytes, bytes, 0, handle, 0));
    set_access(address, bytes, HSA_ACCESS_PERMISSION_RW);
    set_access(address + bytes, bytes, HSA_ACCESS_PERMISSION_RO);
    CHECK(hsa_amd_vmem_retain_alloc_handle(&retained, address));
    CHECK(hsa_amd_vmem_handle_release(handle));
    CHECK(hsa_amd_vmem_handle_release(retained));
    CHECK(hsa_amd_vmem_unmap(address, bytes));
    CHECK(hsa_amd_vmem_unmap(address + bytes, bytes));
}

static void imported(char **args)
{
    const size_t bytes = 6 * MIB;
    void *address;
    int file;
    hsa_amd_vmem_alloc_handle_t handle, import;
    CHECK(hsa_amd_vmem_address_reserve(&address, bytes, 0, 0));
    CHECK(hsa_amd_vmem_handle_create(gpus[0].coarse_pool, bytes, MEMORY_TYPE_PINNED, 0, &handle));
    CHECK(hsa_amd_vmem_export_shareable_handle(&file, handle, 0));
    CHECK(hsa_amd_vmem_import_shareable_handle(file, &import));
    CHECK(hsa_amd_vmem_map(address, bytes, 0, import, 0));
    CHECK(hsa_amd_vmem_unmap(address, bytes));
    CHECK(hsa_amd_vmem_handle_release(import));
}

static void failures(char **args)
{
    char *memory = allocate(gpus[0].coarse_pool, 6 * MIB), *address;
    void *unused;
    hsa_amd_vmem_alloc_handle_t handle;
    REQUIRE(hsa_amd_memory_pool_allocate(gpus[0].coarse_pool, 0, 0, &unused) != 0);
    REQUIRE(hsa_amd_agents_allow_access(1, NULL, NULL, memory) != 0);
    REQUIRE(hsa_memory_assign_agent(NULL, gpus[0].agent, HSA_ACCESS_PERMISSION_RW) != 0);
    REQUIRE(hsa_amd_memory_pool_free(memory + 64) != 0);
    REQUIRE(hsa_amd_memory_lock(NULL, MIB, NULL, 0, &unused) != 0);
    REQUIRE(hsa_amd_vmem_handle_create(gpus[0].coarse_pool, 1001, MEMORY_TYPE_PINNED, 0, &handle) !=
            0);

    CHECK(hsa_amd_vmem_address_reserve((void **)&address, 2 * MIB, 0, 0));
    CHECK(hsa_amd_vmem_handle_create(gpus[0].coarse_pool, 4 * MIB, MEMORY_TYPE_PINNED, 0, &handle));
    REQUIRE(hsa_amd_vmem_map(address, 4 * MIB, 0, handle, 0) != 0);
    hsa_amd_memory_access_desc_t access = {HSA_ACCESS_PERMISSION_RW, gpus[0].agent};
    REQUIRE(hsa_amd_vmem_set_access(address, 2 * MIB, &access, 1) != 0);
    REQUIRE(hsa_amd_vmem_unmap(address, 2 * MIB) != 0);
    CHECK(hsa_amd_vmem_handle_release(handle));
    REQUIRE(hsa_amd_vmem_handle_release(handle) != 0);
}

static void too_large(char **args)
{
    void *unused;
    hsa_amd_vmem_alloc_handle_t handle;
    const size_t bytes = 1ul << 40;
    REQUIRE(hsa_amd_memory_pool_allocate(gpus[0].coarse_pool, bytes, 0, &unused) != 0);
    REQUIRE(hsa_amd_vmem_handle_create(gpus[0].coarse_pool, bytes, MEMORY_TYPE_PINNED, 0,
                                       &handle) != 0);
}

static void *take_turns(void *bytes)
{
    for (int turns = 0; turns < 300;) {
        void *memory;
        if (hsa_amd_memory_pool_allocate(gpus[0].coarse_pool, (size_t)bytes, 0, &memory) == 0) {
            CHECK(hsa_amd_memory_pool_free(memory));
            turns++;
        }
    }
    return NULL;
}

static void contend(char **args)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, take_turns, (void *)(atol(args[0]) * MIB));
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* What HIP does for hipMallocManaged where the driver can migrate pages. */
static void managed(char **args)
{
    void *memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    hsa_amd_svm_attribute_pair_t accessible = {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
                                               gpus[0].agent.handle};
    CHECK(hsa_amd_svm_attributes_set(memory, MIB, &accessible, 1));
}

static void fill(char **args)
{
    uint32_t *words = allocate(gpus[0].coarse_pool, MIB);
    CHECK(hsa_amd_memory_fill(words, 7, 1001));
    CHECK(hsa_amd_memory_fill(words, 7, 0));
    REQUIRE(hsa_amd_memory_fill((char *)words + 1, 7, 1) != 0);
}

static void run(hsa_kernel_dispatch_packet_t packet)
{
    hsa_queue_t *queue = new_queue(&gpus[0], 64);
    submit(queue, &packet, 1);
    drain(queue);
}

/* No two of these agree, in any layout. */
static void strange_arguments(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], args[0], 0);
    write_pattern(packet.kernarg_address, 256, 1);
    run(packet);
}

static void unreadable_arguments(char **args)
{
    hsa_kernel_dispatch_packet_t packet = kernel_packet(&gpus[0], "__amd_rocclr_copyBuffer", 0);
    char *pages = allocate(cpu.kernarg_pool, 8 * KIB);
    packet.kernarg_address = mmap(NULL, 4 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(packet);
    packet.kernarg_address = pages + 8 * KIB - 16;
    run(packet);
}

/* 5 odd bytes, a word, 100 tiles, a word and 3 odd bytes, as HIP describes them after 7.2. */
static void unaligned_fill(char **args)
{
    hsa_kernel_dispatch_packet_t packet =
        kernel_packet(&gpus[0], "__amd_rocclr_fillBufferUnAligned", 0);
    char *arguments = memset(packet.kernarg_address, 0, 128);
    uint64_t buffer = (uintptr_t)allocate(gpus[0].coarse_pool, MIB) + 3;
    memcpy(arguments, &buffer, 8);
    memcpy(arguments + 48, &(uint64_t){100}, 8);
    memcpy(arguments + 104, &(uint64_t){buffer + 5 + 8 + 1600 + 8}, 8);
    memcpy(arguments + 120, (uint16_t[]){5, 1, 1, 3}, 8);
    run(packet);
}

static const struct scenario scenarios[] = {
    {"access", grant, 0, "open 6 MiB of one GPU to another, and assign it for reading"},
    {"virtual", virtual_memory, 0, "map 6 MiB twice, and release it before unmapping it"},
    {"imported", imported, 0, "export 6 MiB; import, map, unmap and release that"},
    {"failures", failures, 0, "each memory call in a way that fails"},
    {"too-large", too_large, 0, "ask for a tebibyte, as an allocation and as a handle"},
    {"contend", contend, 1, "MIB: four threads each get that much 300 times, and free it"},
    {"managed", managed, 0, "open ordinary pages to a GPU"},
    {"fill", fill, 0, "fill 4004 bytes; then none; then fail to"},
    {"strange", strange_arguments, 1, "KERNEL: run it with arguments that mean nothing"},
    {"unreadable", unreadable_arguments, 0, "two blits whose arguments the CPU must not read"},
    {"unaligned", unaligned_fill, 0, "a fill of 1624 bytes, as the newest HIP launches it"},
    {0},
};

int main(int argc, char **argv)
{
    const struct scenario *scenario = choose_scenario(scenarios, argc, argv);
    start_runtime();
    scenario->run(argv + 2);
    return 0;
}
