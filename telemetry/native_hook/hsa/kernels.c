/* From the address in a dispatch packet to the kernel's op.
 *
 * Libraries load hundreds of thousands of kernels and launch a few, so loading only notes each
 * one's symbol. Its name is read at its first launch.
 */
#include <stdlib.h>
#include <string.h>

#include "hook.h"
#include "hsa/queues/packet.h"

enum {
    STRATA = 16,
};

struct kernel {
    struct gt_op *ops[STRATA];
    const struct gt_hsa_blit *blit; /* If so, it has no ops of its own. */
};

static struct gt_map symbols;  /* Address to symbol handle, for every kernel loaded. */
static struct gt_map launched; /* Address to kernel. */
static uint64_t epoch = 1;     /* Grows whenever code is loaded or unloaded. */
static pthread_mutex_t first_launch_lock = PTHREAD_MUTEX_INITIALIZER;

/* Grids within a factor of four of each other are sampled together. */
static uint8_t stratum_of(const struct gt_hsa_packet *dispatch)
{
    return gt_min((63 - __builtin_clzll(gt_hsa_work_items(dispatch) | 1)) / 2, STRATA - 1);
}

/* Gives `kernel` its op for this stratum, or finds that it is a blit. */
static void identify(struct kernel *kernel, uint64_t symbol, uint32_t device, uint8_t stratum)
{
    static const char suffix[] = ".kd";
    const size_t suffix_length = sizeof suffix - 1;

    uint32_t length = 0;
    gt_hsa.executable_symbol_get_info(symbol, GT_HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
    char *name = malloc((size_t)length + 1);
    if (!name || gt_hsa.executable_symbol_get_info(symbol, GT_HSA_EXECUTABLE_SYMBOL_INFO_NAME,
                                                   name) != GT_HSA_STATUS_SUCCESS)
        length = 0;
    if (length > suffix_length && !memcmp(name + length - suffix_length, suffix, suffix_length))
        length -= suffix_length;
    const struct gt_hsa_blit *blit = length ? gt_hsa_blit_named(name, length) : NULL;
    if (blit)
        gt_store_release(&kernel->blit, blit);
    else
        gt_store_release(&kernel->ops[stratum],
                         gt_named_op(GT_OP_KERNEL, device, 0, stratum, name, length));
    free(name);
}

static struct kernel *first_launch(uint64_t address, uint32_t device, uint8_t stratum)
{
    uint64_t symbol = (uintptr_t)gt_map_get(&symbols, address);
    if (!symbol)
        return NULL;
    pthread_mutex_lock(&first_launch_lock);
    struct kernel *kernel = gt_map_get(&launched, address);
    if (!kernel && (kernel = calloc(1, sizeof *kernel)) &&
        !gt_map_put(&launched, address, kernel)) {
        free(kernel);
        kernel = NULL;
    }
    pthread_mutex_unlock(&first_launch_lock);
    if (kernel)
        identify(kernel, symbol, device, stratum);
    return kernel;
}

GT_RARE static struct gt_op *look_up(struct gt_hsa_recent_kernel *entry,
                                     const struct gt_hsa_packet *dispatch, uint32_t device,
                                     uint64_t *bytes)
{
    uint64_t address = dispatch->kernel_object, epoch_before = gt_load_acquire(&epoch);
    uint8_t stratum = stratum_of(dispatch);
    struct kernel *kernel = gt_map_get(&launched, address);
    if (!kernel || !(gt_load(&kernel->ops[stratum]) || gt_load(&kernel->blit)))
        kernel = first_launch(address, device, stratum);
    const struct gt_hsa_blit *blit = kernel ? gt_load_acquire(&kernel->blit) : NULL;
    if (blit)
        return gt_hsa_blit_op(blit, dispatch, device, bytes);
    /* Code that the runtime's loader did not load has no name. */
    struct gt_op *op = kernel ? gt_load_acquire(&kernel->ops[stratum])
                              : gt_named_op(GT_OP_KERNEL, device, 0, 0, NULL, 0);
    *entry = (struct gt_hsa_recent_kernel){address, gt_hsa_work_items(dispatch), epoch_before, op};
    return op;
}

struct gt_op *gt_hsa_kernel_op(struct gt_hsa_recent_kernels *recent,
                               const struct gt_hsa_packet *dispatch, uint32_t device,
                               uint64_t *bytes)
{
    uint64_t address = dispatch->kernel_object, work_items = gt_hsa_work_items(dispatch);
    uint64_t hash = (address + work_items) * UINT64_C(0x9e3779b97f4a7c15) >> 56;
    struct gt_hsa_recent_kernel *entry = &recent->entries[hash % GT_COUNT(recent->entries)];
    bool is_hit = entry->address == address && entry->work_items == work_items &&
                  entry->epoch == gt_load(&epoch);
    return gt_likely(is_hit) ? entry->op : look_up(entry, dispatch, device, bytes);
}

/* 0 unless `symbol` is a kernel of a frozen executable. */
static uint64_t kernel_address(uint64_t symbol)
{
    uint32_t kind = 0;
    uint64_t address = 0;
    gt_hsa.executable_symbol_get_info(symbol, GT_HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind);
    if (kind == GT_HSA_SYMBOL_KIND_KERNEL)
        gt_hsa.executable_symbol_get_info(symbol, GT_HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                                          &address);
    return address;
}

static gt_hsa_status remember(uint64_t executable, uint64_t symbol, void *unused)
{
    (void)executable, (void)unused;
    uint64_t address = kernel_address(symbol);
    if (address)
        gt_map_put(&symbols, address, (void *)symbol);
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status forget(uint64_t executable, uint64_t symbol, void *unused)
{
    (void)executable, (void)unused;
    uint64_t address = kernel_address(symbol);
    if (address && gt_map_remove(&symbols, address))
        free(gt_map_remove(&launched, address));
    return GT_HSA_STATUS_SUCCESS;
}

static gt_hsa_status on_executable_freeze(uint64_t executable, const char *options)
{
    gt_hsa_status status = gt_hsa.executable_freeze(executable, options);
    if (status == GT_HSA_STATUS_SUCCESS && gt_active())
        gt_hsa.executable_iterate_symbols(executable, remember, NULL);
    gt_add_release(&epoch, 1);
    gt_hsa_code_loaded();
    return status;
}

static gt_hsa_status on_executable_destroy(uint64_t executable)
{
    /* First, since another thread may load code at these addresses as soon as they are free. */
    if (gt_active())
        gt_hsa.executable_iterate_symbols(executable, forget, NULL);
    gt_add_release(&epoch, 1);
    gt_hsa_status status = gt_hsa.executable_destroy(executable);
    if (status == GT_HSA_STATUS_SUCCESS && gt_active())
        gt_hsa_code_unloaded(executable);
    return status;
}

void gt_hsa_attach_kernels(void)
{
    GT_HSA_REPLACE(executable_freeze);
    GT_HSA_REPLACE(executable_destroy);
}

void gt_hsa_detach_kernels(void)
{
    gt_map_clear(&symbols, NULL);
    gt_map_clear(&launched, free);
}
