#include "strata.h"

#include <string.h>

#include "core/map.h"
#include "kernels.h"

enum {
    FIRST_STRATUM = 32, /* Those below are the plain ops'. */
    /* Ops last for good and share the samples equally, so too many would starve the rest. */
    MAX_STRATA_OF_A_NAME = 32,
    MAX_STRATA = 512,
    MAX_SETTINGS = 4096,
    /* Autotuning and warm-ups try many things a few times each. */
    SIGHTINGS_NEEDED = 4,
    SIGHTINGS_MASK = 0xff,
};

static struct gt_map ops_by_setting, strata_by_name;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t strata, settings;
static bool closed;

/* Some bits of a setting, and its sightings. */
static uint32_t candidates[4096];

/* Only by chance, or two settings that take turns would keep each other out for good. */
static bool displaces(void)
{
    static uint64_t contests;
    return gt_hash_mix(0, gt_add(&contests, 1)) % 4 == 0;
}

static bool recurs(uint64_t setting)
{
    uint32_t *candidate = &candidates[(setting >> 32) % GT_COUNT(candidates)];
    uint32_t tag = setting & ~SIGHTINGS_MASK, seen = gt_load(candidate);
    bool known = (seen & ~SIGHTINGS_MASK) == tag;
    if (seen && !known && !displaces())
        return false;
    seen = known ? seen + 1 : tag + 1;
    bool enough = seen - tag >= SIGHTINGS_NEEDED;
    gt_store(candidate, enough ? 0 : seen);
    return enough;
}

static struct gt_op *new_stratum(struct gt_op *plain, const char *name)
{
    /* A name is its offset and its length, and the length leaves room for the device. */
    uint64_t key = plain->name ^ (uint64_t)plain->device << 24;
    uintptr_t taken = (uintptr_t)gt_map_get(&strata_by_name, key);
    if (!plain->name || taken >= MAX_STRATA_OF_A_NAME ||
        !gt_map_put(&strata_by_name, key, (void *)(taken + 1)))
        return plain;
    strata++;
    struct gt_op *op =
        gt_named_op(GT_OP_KERNEL, plain->device, 0, FIRST_STRATUM + taken, name, strlen(name));
    return op->name == plain->name ? op : plain; /* A full table must not cost it its name. */
}

GT_RARE static struct gt_op *admit(uint64_t setting, struct gt_op *plain, const char *name)
{
    pthread_mutex_lock(&lock);
    struct gt_op *op = gt_map_get(&ops_by_setting, setting);
    if (!op) {
        op = new_stratum(plain, name);
        gt_map_put(&ops_by_setting, setting, op);
        gt_store(&closed, ++settings >= MAX_SETTINGS || strata >= MAX_STRATA);
    }
    pthread_mutex_unlock(&lock);
    return op;
}

struct gt_op *gt_setting_op(uint64_t setting, struct gt_op *plain, CUfunction kernel)
{
    /* After an unload, the same handle may be another kernel. */
    setting = gt_hash_mix(setting, (uintptr_t)plain) | 1;
    struct gt_op *op = gt_map_get(&ops_by_setting, setting);
    if (op || gt_load(&closed) || !recurs(setting))
        return op;
    return admit(setting, plain, gt_kernel_name(kernel));
}
