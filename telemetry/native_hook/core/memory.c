/* Live memory. A free carries no size, so each allocation is remembered until then.
 *
 * Bytes stop being live when their free begins. Another thread may be given them before it returns,
 * and they would then count twice in the peak.
 */
#include <stdlib.h>

#include "core/map.h"
#include "core/producer.h"
#include "core/segment.h"
#include "core/shortage.h"

struct gt_claim {
    struct gt_allocation allocation;
    struct gt_claim *earlier; /* At the same address: pages can be pinned more than once. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map by_address, by_handle, by_registered_address;

static struct gt_map *map_for(uint32_t flags)
{
    if (flags & GT_MEMORY_HANDLE)
        return &by_handle;
    return flags & GT_MEMORY_REGISTERED ? &by_registered_address : &by_address;
}

static struct gt_memory_totals *totals_of(const struct gt_allocation *allocation)
{
    return &gt_segment.devices[allocation->device].memory[allocation->kind];
}

void gt_memory_capacity(uint32_t device, uint64_t bytes)
{
    if (device != GT_HOST)
        gt_raise(&gt_segment.devices[device].memory[GT_MEMORY_DEVICE].capacity_bytes, bytes);
}

void gt_memory_report(enum gt_record_type type, const struct gt_allocation *allocation,
                      enum gt_outcome outcome, uint64_t begin_ns)
{
    struct gt_record record = {
        .type = type,
        .device = allocation->device,
        .begin_ns = begin_ns,
        .end_ns = gt_now_ns(),
        .size = allocation->bytes,
        .memory = {.address = allocation->address,
                   .flags = allocation->flags,
                   .kind = allocation->kind,
                   .outcome = outcome},
    };
    gt_report_call(&record);
}

/* What we cannot remember we would never subtract, and it would look like a leak. */
static bool remember(struct gt_claim *claim, bool is_new)
{
    struct gt_map *map = map_for(claim->allocation.flags);
    struct gt_memory_totals *totals = totals_of(&claim->allocation);
    uint64_t bytes = claim->allocation.bytes;
    pthread_mutex_lock(&lock);
    claim->earlier = gt_map_get(map, claim->allocation.address);
    bool kept = gt_map_put(map, claim->allocation.address, claim);
    if (kept)
        gt_raise(&totals->peak_bytes, gt_add(&totals->live_bytes, bytes) + bytes);
    if (is_new)
        gt_shortage_granted(&claim->allocation);
    pthread_mutex_unlock(&lock);
    return kept;
}

static void subtract_from_live(const struct gt_claim *claim)
{
    gt_subtract(&totals_of(&claim->allocation)->live_bytes, claim->allocation.bytes);
}

static void release(struct gt_claim *claim, uint64_t begin_ns)
{
    gt_add(&totals_of(&claim->allocation)->frees, 1);
    gt_memory_report(GT_RECORD_FREE, &claim->allocation, GT_SUCCEEDED, begin_ns);
    free(claim);
}

static void add_to_live(const struct gt_allocation *allocation, uint64_t begin_ns)
{
    /* The runtime gave this address out again, so it was freed by a call that we do not see. */
    if (!(allocation->flags & GT_MEMORY_REGISTERED))
        gt_memory_settle(gt_memory_claim(allocation->address, allocation->flags), true, begin_ns);

    struct gt_claim *claim = malloc(sizeof *claim);
    if (claim)
        claim->allocation = *allocation;
    if (claim && !remember(claim, true))
        free(claim);
}

struct survey {
    const struct gt_memory_totals *of;
    struct gt_shortage draft;
};

static bool tally(uint64_t address, void *value, void *context)
{
    (void)address;
    struct survey *survey = context;
    for (const struct gt_claim *claim = value; claim; claim = claim->earlier) {
        if (totals_of(&claim->allocation) == survey->of)
            gt_shortage_tally(&survey->draft, claim->allocation.bytes);
    }
    return false;
}

/* Now, since the process is about to free what it can, or to end. */
static void keep_shortage(const struct gt_allocation *refused)
{
    struct survey survey = {.of = totals_of(refused)};
    pthread_mutex_lock(&lock);
    uint64_t begin_ns = gt_now_ns();
    if (gt_shortage_may_survey()) {
        gt_map_sweep(&by_address, tally, &survey);
        gt_map_sweep(&by_handle, tally, &survey);
        gt_map_sweep(&by_registered_address, tally, &survey);
    }
    gt_shortage_publish(&survey.draft, refused, begin_ns);
    pthread_mutex_unlock(&lock);
}

void gt_memory_allocated(const struct gt_allocation *allocation, enum gt_outcome outcome,
                         uint64_t begin_ns)
{
    GT_KEEP_ERRNO;
    struct gt_memory_totals *totals = totals_of(allocation);
    if (outcome == GT_SUCCEEDED)
        add_to_live(allocation, begin_ns);
    else
        gt_store(&totals->last_failed_bytes, allocation->bytes);
    if (outcome == GT_OUT_OF_MEMORY)
        keep_shortage(allocation);
    gt_add(&totals->allocations[outcome], 1);
    gt_memory_report(GT_RECORD_ALLOC, allocation, outcome, begin_ns);
}

struct gt_claim *gt_memory_claim(uint64_t address, uint32_t flags)
{
    struct gt_map *map = map_for(flags);
    pthread_mutex_lock(&lock);
    struct gt_claim *claim = gt_map_remove(map, address);
    if (claim)
        subtract_from_live(claim);
    if (claim && claim->earlier)
        gt_map_put(map, address, claim->earlier);
    pthread_mutex_unlock(&lock);
    return claim;
}

void gt_memory_settle(struct gt_claim *claim, bool freed, uint64_t begin_ns)
{
    GT_KEEP_ERRNO;
    if (claim && (freed || !remember(claim, false)))
        release(claim, begin_ns);
}

static bool release_if_owned(uint64_t address, void *value, void *owner)
{
    (void)address;
    struct gt_claim *claim = value;
    if (claim->allocation.owner != *(uint64_t *)owner)
        return false;
    for (struct gt_claim *earlier; claim; claim = earlier) {
        earlier = claim->earlier;
        subtract_from_live(claim);
        release(claim, gt_now_ns());
    }
    return true;
}

void gt_memory_release_owner(uint64_t owner)
{
    GT_KEEP_ERRNO;
    pthread_mutex_lock(&lock);
    gt_map_sweep(&by_address, release_if_owned, &owner);
    gt_map_sweep(&by_handle, release_if_owned, &owner);
    gt_map_sweep(&by_registered_address, release_if_owned, &owner);
    pthread_mutex_unlock(&lock);
}
