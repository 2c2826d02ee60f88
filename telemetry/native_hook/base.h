/* What both sides of the segment share: named atomics and the clock. */
#ifndef GT_BASE_H
#define GT_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define gt_load(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define gt_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define gt_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
#define gt_subtract(p, v) __atomic_fetch_sub(p, v, __ATOMIC_RELAXED)
#define gt_exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_ACQ_REL)
#define gt_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define gt_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define gt_add_release(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELEASE)
/* On failure, `*expected` becomes the value found. */
#define gt_swap_if(p, expected, v)                                                                 \
    __atomic_compare_exchange_n(p, expected, v, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)

#define gt_likely(x) __builtin_expect(!!(x), 1)
#define gt_unlikely(x) __builtin_expect(!!(x), 0)
/* Keeps a function out of the path that most calls take. That path should be one straight run of
 * code: between two launches, a framework makes the processor forget where our branches lead. */
#define GT_RARE __attribute__((noinline, cold))
/* For the variables that every launch reads. A framework's code drives their addresses out of the
 * processor's caches between launches, so each page that they lie on costs a miss. */
#define GT_HOT __attribute__((section(".data.hot")))
#define GT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The default model allocates at a thread's first use, and ties a library to glibc's loader. */
#define GT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define GT_MICROSECOND UINT64_C(1000)
#define GT_MILLISECOND UINT64_C(1000000)
#define GT_SECOND UINT64_C(1000000000)

static inline void gt_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the enclosing block ends. */
#define GT_KEEP_ERRNO                                                                              \
    const int kept_errno __attribute__((cleanup(gt_restore_errno), unused)) = errno

static inline uint64_t gt_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t gt_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Raises `*p` to `value`, unless it is higher already. */
static inline void gt_raise(uint64_t *p, uint64_t value)
{
    uint64_t seen = gt_load(p);
    while (seen < value && !gt_swap_if(p, &seen, value))
        continue;
}

static inline uint64_t gt_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * GT_SECOND + now.tv_nsec;
}

static inline void gt_sleep_ns(uint64_t ns)
{
    nanosleep(&(struct timespec){.tv_sec = ns / GT_SECOND, .tv_nsec = ns % GT_SECOND}, NULL);
}

#endif
