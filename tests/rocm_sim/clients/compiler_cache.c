/* Linked into each HIP client. HIP compiles its own copy kernels whenever it starts, which takes
 * longer than most scenarios. This keeps what each step of the real compiler made, by its input. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include <amd_comgr/amd_comgr.h>

#include "scenario.h"

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static const struct step {
    amd_comgr_action_kind_t action;
    amd_comgr_data_kind_t from, to;
} STEPS[] = {
    {AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC, AMD_COMGR_DATA_KIND_SOURCE,
     AMD_COMGR_DATA_KIND_BC},
    {AMD_COMGR_ACTION_LINK_BC_TO_BC, AMD_COMGR_DATA_KIND_BC, AMD_COMGR_DATA_KIND_BC},
    {AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE, AMD_COMGR_DATA_KIND_BC,
     AMD_COMGR_DATA_KIND_RELOCATABLE},
    {AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, AMD_COMGR_DATA_KIND_RELOCATABLE,
     AMD_COMGR_DATA_KIND_EXECUTABLE},
};

/* HIP looks the compiler's functions up by its handle. The program's own finds ours first. */
void *dlopen(const char *name, int flags)
{
    return NEXT(dlopen)(name && strstr(name, "libamd_comgr.so") ? NULL : name, flags);
}

static char *bytes_of(amd_comgr_data_set_t set, amd_comgr_data_kind_t kind, size_t *size)
{
    amd_comgr_data_t data;
    CHECK(amd_comgr_action_data_get_data(set, kind, 0, &data));
    CHECK(amd_comgr_get_data(data, size, NULL));
    char *bytes = malloc(*size);
    CHECK(amd_comgr_get_data(data, size, bytes));
    CHECK(amd_comgr_release_data(data));
    return bytes;
}

static uint64_t fnv_hash(amd_comgr_data_set_t set, amd_comgr_data_kind_t kind)
{
    size_t size;
    char *bytes = bytes_of(set, kind, &size);
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * 0x100000001b3;
    free(bytes);
    return hash;
}

static bool recall(const char *path, amd_comgr_data_set_t set, amd_comgr_data_kind_t kind)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    fseek(file, 0, SEEK_END);
    size_t size = ftell(file);
    rewind(file);
    char *bytes = malloc(size);
    if (fread(bytes, size, 1, file) != 1)
        err(1, "%s", path);
    fclose(file);

    amd_comgr_data_t data;
    CHECK(amd_comgr_create_data(kind, &data));
    CHECK(amd_comgr_set_data(data, size, bytes));
    CHECK(amd_comgr_set_data_name(data, "kept"));
    CHECK(amd_comgr_data_set_add(set, data));
    CHECK(amd_comgr_release_data(data));
    free(bytes);
    return true;
}

/* Renamed into place, since other clients are running. A folder that is read-only does no harm. */
static void keep(const char *path, amd_comgr_data_set_t set, amd_comgr_data_kind_t kind)
{
    char scratch[PATH_MAX + 16];
    snprintf(scratch, sizeof scratch, "%s.%d", path, gettid());
    FILE *file = fopen(scratch, "wxe");
    if (!file)
        return;
    size_t size;
    char *bytes = bytes_of(set, kind, &size);
    if (fwrite(bytes, size, 1, file) != 1 || fclose(file) != 0 || rename(scratch, path) != 0)
        err(1, "%s", scratch);
    free(bytes);
}

amd_comgr_status_t amd_comgr_do_action(amd_comgr_action_kind_t action, amd_comgr_action_info_t info,
                                       amd_comgr_data_set_t input, amd_comgr_data_set_t output)
{
    const struct step *step = NULL;
    for (size_t i = 0; i < sizeof STEPS / sizeof *STEPS; i++)
        if (STEPS[i].action == action)
            step = &STEPS[i];
    if (!step)
        return NEXT(amd_comgr_do_action)(action, info, input, output);

    char path[PATH_MAX];
    snprintf(path, sizeof path, COMPILED "/%d-%016" PRIx64, action, fnv_hash(input, step->from));
    if (recall(path, output, step->to))
        return AMD_COMGR_STATUS_SUCCESS;
    amd_comgr_status_t status = NEXT(amd_comgr_do_action)(action, info, input, output);
    if (status == AMD_COMGR_STATUS_SUCCESS)
        keep(path, output, step->to);
    return status;
}
