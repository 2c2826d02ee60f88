/* cuGetProcAddress, which picks a symbol by version and default stream. */
#include <dlfcn.h>
#include <stdio.h>

#include "stub.h"

/* Newest first. A name that is not here has one version, with or without "_v2". */
static const struct {
    const char *name;
    int since;
    const char *suffix;
} versions[] = {
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuGetProcAddress", 11030, ""},
    {"cuMemAlloc", 99000, "_v3"},
    {"cuMemAlloc", 3020, "_v2"},
    {"cuMemcpyBatchAsync", 13000, "_v2"},
    {"cuMemcpyBatchAsync", 0, ""},
    {"cuStreamBeginCapture", 10010, "_v2"},
    {"cuStreamBeginCapture", 0, ""},
    {"cuGraphExecUpdate", 12000, "_v2"},
    {"cuGraphExecUpdate", 0, ""},
    {"cuGraphExecKernelNodeSetParams", 12000, "_v2"},
    {"cuGraphExecKernelNodeSetParams", 0, ""},
    {"cuMemcpy3DBatchAsync", 13000, "_v2"},
    {"cuMemcpy3DBatchAsync", 0, ""},
};

/* Through the C library's own dlsym, since a real driver needs none that could be wrapped. */
static void *own_symbol(const char *name, const char *suffix, const char *stream_suffix)
{
    void *(*find)(void *, const char *) =
        dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5") ?: dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    char symbol[128];
    snprintf(symbol, sizeof symbol, "%s%s%s", name, suffix, stream_suffix);
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *found = find(self, symbol);
    dlclose(self);
    return found;
}

static void *choose(const char *name, int version, const char *stream_suffix)
{
    for (size_t i = 0; i < GT_COUNT(versions); i++)
        if (strcmp(versions[i].name, name) == 0 && version >= versions[i].since)
            return own_symbol(name, versions[i].suffix, stream_suffix);
    return own_symbol(name, "_v2", stream_suffix) ?: own_symbol(name, "", stream_suffix);
}

API cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags)
{
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    void *twin =
        per_thread ? choose(name, version, "_ptsz") ?: choose(name, version, "_ptds") : NULL;
    *found = twin ?: choose(name, version, "");
    return *found ? CUDA_SUCCESS : NOT_FOUND;
}

API cuGetProcAddress_v2(const char *name, void **found, int version, cuuint64_t flags, void *status)
{
    return cuGetProcAddress(name, found, version, flags);
}
