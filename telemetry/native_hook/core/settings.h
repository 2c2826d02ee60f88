/* The GPUTAP_* variables that a hook reads. */
#ifndef GT_SETTINGS_H
#define GT_SETTINGS_H

#include "base.h"
#include "ring_abi.h"

#define GT_DEFAULT_DIR "/dev/shm/gputap"

struct gt_settings {
    const char *dir; /* Points into the environment. */
    enum gt_level level;
    uint64_t overhead_budget_ppm;
    uint64_t segment_bytes;
};

/* Reads a variable that is true unless it says otherwise. */
bool gt_is_on(const char *name);

/* False if GPUTAP_ENABLED keeps the hooks out of this process altogether. */
static inline bool gt_is_enabled(void)
{
    return gt_is_on("GPUTAP_ENABLED");
}

/* A bad value draws the warning, and gives way to the default. */
struct gt_settings gt_read_settings(void);

#endif
