#include "library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"
#include "core/settings.h"
#include "cuda/driver.h"
#include "cuda/next_dlsym.h"

struct gt_cupti gt_cupti;

bool gt_cupti_is_on(void)
{
    static bool seen_on;
    if (!gt_load(&seen_on))
        gt_store(&seen_on, gt_is_on("GPUTAP_CUPTI"));
    return gt_load(&seen_on);
}

/* Newest first. */
static const struct release {
    int major;
    const char *soname, *runtime, *in_wheels;
} releases[] = {
    {13, "libcupti.so.13", "/libcudart.so.13", "nvidia/cu13/lib"},
    {12, "libcupti.so.12", "/libcudart.so.12", "nvidia/cuda_cupti/lib"},
};

/* A process can have only one CUPTI at work, so ours must be the one that it would load itself. */
struct clues {
    const struct release *release; /* Of the application's CUDA runtime. */
    char runtime[PATH_MAX];        /* That runtime's folder. */
    char packages[PATH_MAX];       /* Python's. */
};

static bool take_clues(const gt_object *object, void *argument)
{
    struct clues *clues = argument;
    const char *path = object->dlpi_name ?: "", *found;
    for (size_t i = 0; i < GT_COUNT(releases); i++) {
        if (!clues->release && (found = strstr(path, releases[i].runtime))) {
            clues->release = &releases[i];
            snprintf(clues->runtime, PATH_MAX, "%.*s", (int)(found - path), path);
        }
    }
    found = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    if (found && (!clues->packages[0] || strstr(found, "-packages/nvidia/")))
        snprintf(clues->packages, PATH_MAX, "%.*s", (int)(strchr(found + 1, '/') - path), path);
    return false;
}

static void gather_clues(uint64_t added, void *clues)
{
    (void)added;
    gt_find_object(take_clues, clues, NULL);
}

static void *open_in(const char *folder, const char *below, const struct release *release)
{
    char *path;
    if (!folder[0] || asprintf(&path, "%s/%s/%s", folder, below, release->soname) < 0)
        return NULL;
    void *handle = dlopen(path, RTLD_LAZY);
    free(path);
    return handle;
}

enum place {
    LOADED,
    APPLICATION,
    SYSTEM,
    PLACES,
};

static void *open_at(enum place place, const struct release *release, const struct clues *clues)
{
    if (place == LOADED)
        return dlopen(release->soname, RTLD_LAZY | RTLD_NOLOAD);
    if (place == APPLICATION)
        return open_in(clues->runtime, ".", release)
                   ?: open_in(clues->packages, release->in_wheels, release)
                   ?: open_in(clues->runtime, "../extras/CUPTI/lib64", release);
    return dlopen(release->soname, RTLD_LAZY)
               ?: open_in("/usr/local/cuda", "lib64", release)
               ?: open_in("/usr/local/cuda", "extras/CUPTI/lib64", release);
}

static int driver_major(void)
{
    void *driver = dlopen(GT_DRIVER_NAME, RTLD_LAZY | RTLD_NOLOAD);
    int (*get_version)(int *) = driver ? gt_next_dlsym()(driver, "cuDriverGetVersion") : NULL;
    int version;
    return get_version && get_version(&version) == 0 ? version / 1000 : INT_MAX;
}

static void open_best(struct gt_cupti *library, const struct clues *clues)
{
    int newest = clues->release ? clues->release->major : driver_major();
    for (enum place place = LOADED; place < PLACES; place++) {
        for (const struct release *each = releases; each < releases + GT_COUNT(releases); each++) {
            bool suits = clues->release ? each == clues->release : each->major <= newest;
            if ((suits || place == LOADED) && (library->handle = open_at(place, each, clues)))
                return;
        }
    }
}

const char *gt_find_cupti(struct gt_cupti *library)
{
    *library = (struct gt_cupti){0};
    struct clues *clues = calloc(1, sizeof *clues);
    if (!clues)
        return "there was no memory to load CUPTI";
    gt_hold_objects(gather_clues, clues);
    open_best(library, clues);
    free(clues);
    bool complete = library->handle;
#define FIND(name, parameters)                                                                     \
    complete = complete && (library->name = gt_next_dlsym()(library->handle, #name));
    GT_CUPTI_CALLS(FIND)
    dlerror();
    if (!library->handle)
        return "CUPTI was not found; install NVIDIA's CUPTI wheel, or put it on LD_LIBRARY_PATH";
    return complete ? NULL : "this CUPTI is too old; that of CUDA 12.3 or later is needed";
}
