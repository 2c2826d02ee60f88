/* Follows the application's signals from their making to their destruction.
 *
 * The GPU leaves a kernel's times in its signal, where they stay until the signal is next given to
 * the GPU or destroyed. We see both coming, so a timer can borrow the signal and leave the packet
 * as it is.
 */
#include <stdlib.h>

#include "queue.h"

enum {
    SLAB_ENTRIES = 32,
};

static struct gt_map signals;
static struct gt_app_signal *free_entries;
static pthread_mutex_t free_entries_lock = PTHREAD_MUTEX_INITIALIZER;

struct gt_app_signal *gt_hsa_signal_known(uint64_t handle)
{
    return handle ? gt_map_get(&signals, handle) : NULL;
}

GT_RARE static struct gt_app_signal *learn_follower(struct gt_app_signal *last, uint64_t handle)
{
    struct gt_app_signal *signal = gt_hsa_signal_known(handle);
    if (last && signal)
        gt_store_release(&last->follower, signal);
    return signal;
}

/* Programs go round a pool of signals, so the next can be fetched early, and the map spared. */
struct gt_app_signal *gt_hsa_signal_after(struct gt_app_signal **last, uint64_t handle)
{
    struct gt_app_signal *signal = gt_likely(*last) ? gt_load_acquire(&(*last)->follower) : NULL;
    if (gt_unlikely(!signal || gt_load_acquire(&signal->live_handle) != handle))
        signal = learn_follower(*last, handle);
    if (gt_likely(signal)) {
        __builtin_prefetch(gt_load(&signal->follower), 1);
        *last = signal;
    }
    return signal;
}

static bool is_stamped(const struct gt_app_signal *signal)
{
    return gt_load_acquire(&gt_hsa_signal_at(signal->handle)->end_ts) != gt_load(&signal->stamp);
}

/* The value alone would not do, since the application may have raised it again already. */
static bool has_ended(const struct gt_app_signal *signal)
{
    bool has_fallen = gt_load_acquire(&gt_hsa_signal_at(signal->handle)->value) < 1;
    return (has_fallen && gt_load(&signal->was_one)) || is_stamped(signal);
}

/* With the lock held. */
static void repay(struct gt_app_signal *signal, bool give_up)
{
    bool shared = gt_load(&signal->shared), ended = !shared && has_ended(signal);
    if (!ended && !shared && !give_up)
        return;
    struct gt_hsa_signal *proxy = gt_hsa_signal_at(signal->borrower->proxy);
    if (ended && is_stamped(signal)) {
        gt_store(&proxy->start_ts, gt_load(&gt_hsa_signal_at(signal->handle)->start_ts));
        gt_store(&proxy->end_ts, gt_load(&gt_hsa_signal_at(signal->handle)->end_ts));
    }
    gt_store_release(&signal->borrower, NULL);
    gt_store_release(&proxy->value, ended ? GT_PROXY_ENDED : GT_PROXY_GIVEN_UP);
}

void gt_hsa_signal_repay(struct gt_timer *timer, bool give_up)
{
    struct gt_app_signal *signal = timer->signal;
    pthread_mutex_lock(&signal->lock);
    if (gt_load(&signal->borrower) == timer)
        repay(signal, give_up);
    pthread_mutex_unlock(&signal->lock);
}

GT_RARE static void call_in_loan(struct gt_app_signal *signal)
{
    pthread_mutex_lock(&signal->lock);
    if (gt_load_acquire(&signal->borrower))
        repay(signal, true);
    pthread_mutex_unlock(&signal->lock);
}

void gt_hsa_signal_given(struct gt_app_signal *signal, uint32_t device, enum gt_signal_use use)
{
    if (gt_load_acquire(&signal->borrower))
        call_in_loan(signal);
    const struct gt_hsa_signal *theirs = gt_hsa_signal_at(signal->handle);
    uint64_t stamp = gt_load_acquire(&theirs->end_ts);
    bool is_still_in_use = gt_load(&signal->expects_stamp) && stamp == gt_load(&signal->stamp);
    bool is_one = gt_load(&theirs->value) == 1;
    /* HIP starts a barrier's signal at 2 for a callback, and later uses it like any other. */
    if (gt_unlikely(is_still_in_use || (!is_one && use != GT_USE_BARRIER)))
        gt_store(&signal->shared, true);
    gt_store(&signal->stamp, stamp);
    gt_store(&signal->expects_stamp, use != GT_USE_UNSTAMPED);
    gt_store(&signal->was_one, is_one);
    gt_store(&signal->device, device);
    gt_store_release(&signal->uses, gt_load(&signal->uses) + 1);
}

void gt_hsa_signal_given_to_copy(uint64_t handle, uint32_t device)
{
    struct gt_app_signal *signal = gt_hsa_signal_known(handle);
    if (!signal)
        return;
    gt_hsa_signal_given(signal, device, GT_USE_UNSTAMPED);
    gt_store(&signal->relayed_since_ns, 0);
}

enum gt_packet_state gt_hsa_signal_state(struct gt_app_signal *signal, uint64_t use)
{
    pthread_mutex_lock(&signal->lock);
    bool ended = gt_load_acquire(&signal->uses) != use || has_ended(signal);
    bool shared = gt_load(&signal->shared);
    pthread_mutex_unlock(&signal->lock);
    return shared ? GT_PACKET_UNKNOWN : ended ? GT_PACKET_ENDED : GT_PACKET_PENDING;
}

bool gt_hsa_signal_is_up(struct gt_app_signal *signal, uint64_t use)
{
    pthread_mutex_lock(&signal->lock);
    bool is_up = gt_load_acquire(&signal->uses) == use &&
                 gt_load(&gt_hsa_signal_at(signal->handle)->value) > 0;
    pthread_mutex_unlock(&signal->lock);
    return is_up;
}

static void recycle(void *entry)
{
    struct gt_app_signal *signal = entry;
    gt_store(&signal->live_handle, 0);
    pthread_mutex_lock(&signal->lock);
    if (gt_load_acquire(&signal->borrower))
        repay(signal, true);
    gt_store_release(&signal->uses, gt_load(&signal->uses) + 1);
    pthread_mutex_unlock(&signal->lock);

    pthread_mutex_lock(&free_entries_lock);
    signal->next_free = free_entries;
    free_entries = signal;
    pthread_mutex_unlock(&free_entries_lock);
}

/* With the lock held. In slabs, so that a pool of signals has its entries side by side. */
static void add_free_entries(void)
{
    struct gt_app_signal *slab = NULL;
    if (posix_memalign((void **)&slab, __alignof__(*slab), SLAB_ENTRIES * sizeof *slab) != 0)
        return;
    for (int i = SLAB_ENTRIES - 1; i >= 0; i--) {
        slab[i] =
            (struct gt_app_signal){.lock = PTHREAD_MUTEX_INITIALIZER, .next_free = free_entries};
        free_entries = &slab[i];
    }
}

static void follow(uint64_t handle)
{
    GT_KEEP_ERRNO;
    pthread_mutex_lock(&free_entries_lock);
    if (!free_entries)
        add_free_entries();
    struct gt_app_signal *signal = free_entries;
    if (signal)
        free_entries = signal->next_free;
    pthread_mutex_unlock(&free_entries_lock);
    if (!signal)
        return;

    /* Its address may have been another's, that was destroyed behind our back. */
    struct gt_app_signal *stale = gt_hsa_signal_known(handle);
    signal->handle = handle;
    gt_store(&signal->device, GT_HOST);
    gt_store(&signal->expects_stamp, false);
    gt_store(&signal->shared, false);
    gt_store(&signal->relayed_since_ns, 0);
    gt_store_release(&signal->live_handle, handle);
    if (!gt_map_put(&signals, handle, signal))
        recycle(signal);
    else if (stale)
        recycle(stale);
}

static gt_hsa_status on_signal_create(int64_t value, uint32_t consumer_count,
                                      const uint64_t *consumers, uint64_t *handle)
{
    gt_hsa_status status = gt_hsa.signal_create(value, consumer_count, consumers, handle);
    if (status == GT_HSA_STATUS_SUCCESS && gt_active())
        follow(*handle);
    return status;
}

static gt_hsa_status on_amd_signal_create(int64_t value, uint32_t consumer_count,
                                          const uint64_t *consumers, uint64_t attributes,
                                          uint64_t *handle)
{
    gt_hsa_status status =
        gt_hsa.amd_signal_create(value, consumer_count, consumers, attributes, handle);
    /* Other kinds can be used by another process, or lie in the GPU's memory. */
    bool is_plain = (attributes & ~(uint64_t)GT_HSA_AMD_SIGNAL_AMD_GPU_ONLY) == 0;
    if (status == GT_HSA_STATUS_SUCCESS && is_plain && gt_active())
        follow(*handle);
    return status;
}

static gt_hsa_status on_signal_destroy(uint64_t handle)
{
    if (gt_active() && handle) {
        gt_hsa_copies_forget_signal(handle);
        struct gt_app_signal *signal = gt_map_remove(&signals, handle);
        if (signal)
            recycle(signal);
    }
    return gt_hsa.signal_destroy(handle);
}

void gt_hsa_attach_signals(void)
{
    GT_HSA_REPLACE(signal_create);
    GT_HSA_REPLACE(amd_signal_create);
    GT_HSA_REPLACE(signal_destroy);
}

void gt_hsa_detach_signals(void)
{
    gt_map_clear(&signals, recycle);
}
