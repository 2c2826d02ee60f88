/* A variable in a pod's spec would replace the image's own, which admission cannot see. So the
 * hooks' variables are set here, where the real environment is known. That also reaches a process
 * whose environment was cleared, such as an MPI rank that sshd starts.
 *
 * We are in such a pod if DEFAULTS lies beside this library. It holds NAME=VALUE entries, each
 * ended by a zero byte.
 */
#include "pod.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "core/objects.h"
#include "core/producer.h"

#define DEFAULTS "gputap.defaults"
#define CUDA_HOOK "libgputap_cuda.so"
#define HSA_HOOK "libgputap_hsa.so"

enum {
    MAX_PATH_BYTES = 512,
    MAX_DEFAULTS_BYTES = 4096,
};

bool gt_is_spare_copy;

struct copies {
    const char *own_path;
    int count;
};

static bool note_copy(const gt_object *object, void *argument)
{
    struct copies *copies = argument;
    const char *name = object->dlpi_name ? strrchr(object->dlpi_name, '/') : NULL;
    if (name && strcmp(name + 1, CUDA_HOOK) == 0) {
        copies->count++;
        if (gt_segment_at(object, (uintptr_t)&gt_is_spare_copy))
            copies->own_path = object->dlpi_name;
    }
    return false;
}

static void find_copies(uint64_t added, void *copies)
{
    (void)added;
    gt_find_object(note_copy, copies, NULL);
}

static bool beside(const char *own_path, const char *name, char path[MAX_PATH_BYTES])
{
    int folder_bytes = strlen(own_path) - strlen(CUDA_HOOK);
    return snprintf(path, MAX_PATH_BYTES, "%.*s%s", folder_bytes, own_path, name) < MAX_PATH_BYTES;
}

/* Returns whether there is such a file. */
static bool set_defaults(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    char text[MAX_DEFAULTS_BYTES];
    ssize_t length = read(file, text, sizeof text);
    close(file);
    char *end = text + (length > 0 ? length : 0);
    for (char *entry = text, *zero; (zero = memchr(entry, 0, end - entry)); entry = zero + 1) {
        char *equals = strchr(entry, '=');
        if (equals) {
            *equals = '\0';
            setenv(entry, equals + 1, false);
        }
    }
    return true;
}

static void add_hsa_tool(const char *hook)
{
    /* See V1_TOOLS in inject/environment.py. */
    setenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1", false);
    const char *tools = getenv("HSA_TOOLS_LIB") ?: "";
    if (strstr(tools, HSA_HOOK))
        return;
    /* Ours goes last, unless an open quote or a backslash could swallow it there. */
    bool first = strpbrk(tools, "\"\\");
    char *both;
    if (asprintf(&both, "%s%s%s", first ? hook : tools, *tools ? " " : "", first ? tools : hook) <
        0)
        return;
    setenv("HSA_TOOLS_LIB", both, true);
    free(both);
}

/* Before this library's other constructor. */
__attribute__((constructor(101))) static void join_pod(void)
{
    GT_KEEP_ERRNO;
    /* The loader gives us to setuid programs too, whose environment is not ours to change. */
    if (getauxval(AT_SECURE))
        return;
    struct copies copies = {0};
    gt_hold_objects(find_copies, &copies);
    char path[MAX_PATH_BYTES];
    if (!copies.own_path || !beside(copies.own_path, DEFAULTS, path) || !set_defaults(path))
        return;
    gt_is_spare_copy = copies.count > 1;
    if (beside(copies.own_path, HSA_HOOK, path))
        add_hsa_tool(path);
}
