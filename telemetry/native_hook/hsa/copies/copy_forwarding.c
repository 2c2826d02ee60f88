/* Passing a copy's end on to the application's signal.
 *
 * An application can know that a copy has ended before we do, from a later one on the same engine.
 * It may then read the signal and expect it lowered, or set it afresh, after which a late
 * subtraction would end its next copy early. So those calls first bring the signal up to date.
 * They are replaced only once a copy goes by proxy, since they are the runtime's busiest.
 */
#include "copies.h"

/* clang-format off */
#define LOADS(X) X(signal_load_relaxed) X(signal_load_scacquire)
#define STORES(X) X(signal_store_relaxed) X(signal_store_screlease) \
    X(signal_silent_store_relaxed) X(signal_silent_store_screlease)
#define EXCHANGES(X) X(signal_exchange_relaxed) X(signal_exchange_scacquire) \
    X(signal_exchange_screlease) X(signal_exchange_scacq_screl)
/* clang-format on */

static bool watching;
static bool forwarding; /* Cleared with a release-store, after the last subtraction. */

static void catch_up(uint64_t signal)
{
    if (gt_load_acquire(&forwarding) && gt_active() && signal)
        gt_copy_signal_catch_up(signal);
}

#define WATCH_LOAD(name)                                                                           \
    static int64_t (*next_##name)(uint64_t);                                                       \
    static int64_t watch_##name(uint64_t signal)                                                   \
    {                                                                                              \
        catch_up(signal);                                                                          \
        return gt_load_acquire(&next_##name)(signal);                                              \
    }
#define WATCH_STORE(name)                                                                          \
    static void (*next_##name)(uint64_t, int64_t);                                                 \
    static void watch_##name(uint64_t signal, int64_t value)                                       \
    {                                                                                              \
        catch_up(signal);                                                                          \
        gt_load_acquire (&next_##name)(signal, value);                                             \
    }
#define WATCH_EXCHANGE(name)                                                                       \
    static int64_t (*next_##name)(uint64_t, int64_t);                                              \
    static int64_t watch_##name(uint64_t signal, int64_t value)                                    \
    {                                                                                              \
        catch_up(signal);                                                                          \
        return gt_load_acquire(&next_##name)(signal, value);                                       \
    }
LOADS(WATCH_LOAD)
STORES(WATCH_STORE)
EXCHANGES(WATCH_EXCHANGE)

/* On top of whatever is there by now, which may be a replacement of our own. */
#define INSTALL(name)                                                                              \
    gt_store_release(&next_##name, *gt_hsa_slots.name);                                            \
    gt_store_release(gt_hsa_slots.name, watch_##name);

void gt_copy_forwarding_begin(void)
{
    gt_store(&forwarding, true);
    if (gt_likely(watching))
        return;
    watching = true;
    LOADS(INSTALL)
    STORES(INSTALL)
    EXCHANGES(INSTALL)
}

void gt_copy_forwarding_end(void)
{
    gt_store_release(&forwarding, false);
}

/* Subtracts, since other work may share the signal; through the runtime, which wakes its waiters.
 */
void gt_copy_forward(uint64_t signal)
{
    gt_hsa.signal_subtract_screlease(signal, 1);
}

void gt_copy_forwarding_attach(void)
{
    watching = forwarding = false;
}
