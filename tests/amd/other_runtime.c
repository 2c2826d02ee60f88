/* Loads the hook as a ROCm release that the rig lacks would. HOOK names the library, and PRETEND
 * the difference. Everything else is still the real runtime. */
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

enum {
    SDMA = 1,
};

static gt_hsa_status (*get_info)(uint32_t, void *);
static gt_hsa_status (*register_interceptor)(struct gt_hsa_queue *, gt_hsa_interceptor, void *);

static gt_hsa_status (*create_queue)(uint64_t, uint32_t, uint32_t, void *, void *, uint32_t,
                                     uint32_t, struct gt_hsa_queue **);
static __typeof__(create_queue) create_intercept_queue;
static struct gt_hsa_table *amd;

static bool pretends(const char *what)
{
    return strcmp(getenv("PRETEND"), what) == 0;
}

static gt_hsa_status get_info_of_7_2(uint32_t attribute, void *value)
{
    if (attribute != GT_HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR)
        return get_info(attribute, value);
    *(uint16_t *)value = 15;
    return GT_HSA_STATUS_SUCCESS;
}

/* Holds packets back until a barrier comes. For one queue only. */
static void batch_up(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                     void *data, gt_hsa_writer writer)
{
    (void)index, (void)data;
    static struct gt_hsa_packet held[4096];
    static uint64_t held_count;
    memcpy(&held[held_count], packets, count * sizeof *packets);
    held_count += count;
    if ((packets[count - 1].header & 0xff) != GT_HSA_PACKET_TYPE_KERNEL_DISPATCH) {
        writer(held, held_count);
        held_count = 0;
    }
}

/* The interceptor that is registered last runs first. */
static gt_hsa_status register_behind_batches(struct gt_hsa_queue *queue,
                                             gt_hsa_interceptor interceptor, void *data)
{
    return register_interceptor(queue, interceptor, data)
               ?: register_interceptor(queue, batch_up, NULL);
}

static gt_hsa_status complain_of_intercept_queue(uint64_t agent, uint32_t size, uint32_t type,
                                                 void *on_error, void *data, uint32_t private_bytes,
                                                 uint32_t group_bytes, struct gt_hsa_queue **queue)
{
    warnx("an intercept queue was made");
    return create_intercept_queue(agent, size, type, on_error, data, private_bytes, group_bytes,
                                  queue);
}

/* The runtime's side of hsa_amd_queue_create. */
static gt_hsa_status create_described(uint64_t agent, struct gt_hsa_queue_descriptor *all,
                                      uint32_t count)
{
    static struct gt_hsa_queue not_aql;
    gt_hsa_status first_error = 0;
    for (struct gt_hsa_queue_descriptor *each = all; each < all + count; each++) {
        each->queue = each->engine_type == SDMA ? &not_aql : NULL;
        if (each->queue)
            continue;
        gt_hsa_status status =
            create_queue(agent, each->queue_size_bytes / 64, each->compute_type, each->callback,
                         each->callback_data, UINT32_MAX, UINT32_MAX, &each->queue);
        first_error = first_error ?: status;
    }
    return first_error;
}

/* The application's side: it asks for a queue of no size and an SDMA queue too. */
static gt_hsa_status create_by_descriptors(uint64_t agent, uint32_t size, uint32_t type,
                                           void *on_error, void *data, uint32_t private_bytes,
                                           uint32_t group_bytes, struct gt_hsa_queue **queue)
{
    (void)private_bytes, (void)group_bytes;
    struct gt_hsa_queue_descriptor all[] = {
        {.version = 1 + pretends("later-descriptors")},
        {.version = 1, .engine_type = SDMA},
        {.version = 1,
         .flags = pretends("device-ring"),
         .queue_size_bytes = 64 * size,
         .compute_type = type,
         .callback = on_error,
         .callback_data = data},
    };
    __typeof__(&create_described) entry = amd->entries[GT_HSA_QUEUE_CREATE_INDEX];
    if (entry(agent, all, 3) == 0 || all[0].queue || !all[1].queue || !all[2].queue)
        errx(1, "hsa_amd_queue_create did not do as it would untraced");
    *queue = all[2].queue;
    return 0;
}

static gt_hsa_status acquire_counted(uint64_t agent, uint32_t type, uint32_t priority,
                                     void *on_error, void *data, uint64_t flags,
                                     struct gt_hsa_queue **queue)
{
    (void)priority, (void)flags;
    return create_queue(agent, 64, type, on_error, data, UINT32_MAX, UINT32_MAX, queue);
}

static gt_hsa_status create_by_acquiring(uint64_t agent, uint32_t size, uint32_t type,
                                         void *on_error, void *data, uint32_t private_bytes,
                                         uint32_t group_bytes, struct gt_hsa_queue **queue)
{
    (void)size, (void)private_bytes, (void)group_bytes;
    __typeof__(&acquire_counted) entry = amd->entries[GT_HSA_COUNTED_QUEUE_INDEX];
    return entry(agent, type, 1, on_error, data, 0, queue);
}

static bool load_hook(struct gt_hsa_tables *tables)
{
    bool (*on_load)(struct gt_hsa_tables *, uint64_t, uint64_t, const char **) =
        dlsym(dlopen(getenv("HOOK"), RTLD_NOW), "OnLoad");
    return on_load(tables, tables->version.major_id, 0, NULL);
}

/* Gives the hook a longer table, and leads the application's calls to the entries that it adds. */
static void load_hook_on_newest(struct gt_hsa_tables *real)
{
    size_t bytes = sizeof *amd + (GT_HSA_QUEUE_CREATE_INDEX + 1) * sizeof(void *);
    size_t real_entry_bytes = real->amd_ext_->version.minor_id - sizeof *amd;
    struct gt_hsa_tables tables = *real;
    amd = tables.amd_ext_ = calloc(1, bytes);
    amd->version = (struct gt_hsa_version){
        .major_id = real->amd_ext_->version.major_id + pretends("unknown-tables"),
        .minor_id = bytes,
        .step_id = GT_HSA_QUEUE_CREATE_STEP,
    };
    memcpy(amd->entries, real->amd_ext_->entries, real_entry_bytes);
    amd->entries[GT_HSA_WAIT_ALL_INDEX] = amd->entries[amd_signal_wait_any_index];
    amd->entries[GT_HSA_COUNTED_QUEUE_INDEX] = acquire_counted;
    amd->entries[GT_HSA_QUEUE_CREATE_INDEX] = create_described;
    load_hook(&tables);

    memcpy(real->amd_ext_->entries, amd->entries, real_entry_bytes);
    real->amd_ext_->entries[amd_signal_wait_any_index] = amd->entries[GT_HSA_WAIT_ALL_INDEX];
    real->core_->entries[queue_create_index] =
        pretends("counted") ? create_by_acquiring : create_by_descriptors;
}

bool OnLoad(struct gt_hsa_tables *real)
{
    void **core = real->core_->entries, **extensions = real->amd_ext_->entries;
    get_info = core[system_get_info_index];
    create_queue = core[queue_create_index];
    create_intercept_queue = extensions[amd_queue_intercept_create_index];
    register_interceptor = extensions[amd_queue_intercept_register_index];

    if (pretends("batches")) {
        extensions[amd_queue_intercept_register_index] = register_behind_batches;
        return load_hook(real);
    }
    extensions[amd_queue_intercept_create_index] = complain_of_intercept_queue;
    if (pretends("7.2")) {
        core[system_get_info_index] = get_info_of_7_2;
        return load_hook(real);
    }
    load_hook_on_newest(real);
    return true;
}
