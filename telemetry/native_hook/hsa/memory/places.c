/* Whose memory an address is.
 *
 * The runtime can tell, but not for virtual memory, and only under a lock that it holds throughout
 * other threads' allocations. So it is asked only about what we did not see allocated.
 */
#include <search.h>
#include <stdlib.h>

#include "hsa/hook.h"

/* Every launch of a blit reads, so those of different queues must not exclude each other. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *places; /* A tsearch tree of gt_hsa_place. */

/* Ranges that overlap are equal, so a key of one byte finds the place around it. */
static int compare(const void *left, const void *right)
{
    const struct gt_hsa_place *a = left, *b = right;
    if (a->address >= b->address)
        return a->address - b->address >= b->bytes;
    return -(b->address - a->address >= a->bytes);
}

static struct gt_hsa_place *find(uint64_t address, uint64_t bytes)
{
    struct gt_hsa_place key = {.address = address, .bytes = bytes};
    struct gt_hsa_place **node = tfind(&key, &places, compare);
    return node ? *node : NULL;
}

static void discard(struct gt_hsa_place *place)
{
    tdelete(place, &places, compare);
    free(place);
}

void gt_hsa_place_add(const struct gt_hsa_place *place)
{
    GT_KEEP_ERRNO;
    struct gt_hsa_place *copy = place->bytes ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return;
    *copy = *place;
    pthread_rwlock_wrlock(&lock);
    /* Whatever is still there was freed by a call that we do not see. */
    for (struct gt_hsa_place *stale; (stale = find(place->address, place->bytes));)
        discard(stale);
    if (!tsearch(copy, &places, compare))
        free(copy);
    pthread_rwlock_unlock(&lock);
}

struct gt_hsa_place gt_hsa_place_at(uint64_t address)
{
    pthread_rwlock_rdlock(&lock);
    struct gt_hsa_place *found = find(address, 1);
    struct gt_hsa_place place = found ? *found : (struct gt_hsa_place){0};
    pthread_rwlock_unlock(&lock);
    return place;
}

struct gt_hsa_place gt_hsa_place_remove(uint64_t address)
{
    struct gt_hsa_place place = {0};
    pthread_rwlock_wrlock(&lock);
    struct gt_hsa_place *found = find(address, 1);
    if (found && found->address == address) {
        place = *found;
        discard(found);
    }
    pthread_rwlock_unlock(&lock);
    return place;
}

void gt_hsa_places_clear(void)
{
    pthread_rwlock_wrlock(&lock);
    tdestroy(places, free);
    places = NULL;
    pthread_rwlock_unlock(&lock);
}

uint32_t gt_hsa_locate(uint64_t address, uint32_t otherwise)
{
    struct gt_hsa_place place = gt_hsa_place_at(address);
    if (gt_likely(place.bytes))
        return place.pool.device;

    GT_KEEP_ERRNO;
    struct gt_hsa_pointer_info info = {.size = sizeof info};
    if (gt_hsa.amd_pointer_info((void *)address, &info, NULL, NULL, NULL) !=
            GT_HSA_STATUS_SUCCESS ||
        info.type == GT_HSA_EXT_POINTER_TYPE_UNKNOWN)
        return otherwise;
    return info.agentOwner ? gt_hsa_device(info.agentOwner) : GT_HSA_HIDDEN_GPU;
}
