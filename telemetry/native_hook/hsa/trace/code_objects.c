/* The code objects that are loaded on a GPU, from the runtime's loader extension. */
#include <stdlib.h>

#include "trace.h"

#define INFO(code, name, value)                                                                    \
    (loader.loaded_code_object_get_info(code,                                                      \
                                        GT_HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##name,      \
                                        value) == GT_HSA_STATUS_SUCCESS)

struct search {
    uint64_t agent, only_address;
};

static struct gt_hsa_loader loader;
static bool changed;

/* Only the calls' thread changes the list. Others take the lock to mark what they unload. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_code_object *listed;
static uint32_t count;

static gt_hsa_status note_code(uint64_t executable, uint64_t code, void *data)
{
    const struct search *search = data;
    struct gt_code_object found = {.executable = executable};
    uint64_t agent, base;
    uint32_t uri_length;
    if (count == GT_TRACE_MAX_CODE_OBJECTS || !INFO(code, AGENT, &agent) || agent != search->agent)
        return GT_HSA_STATUS_SUCCESS;
    if (!INFO(code, LOAD_DELTA, &found.place.address) || !INFO(code, LOAD_BASE, &base) ||
        !INFO(code, LOAD_SIZE, &found.place.size) || !INFO(code, URI_LENGTH, &uri_length) ||
        !INFO(code, CODE_OBJECT_STORAGE_MEMORY_BASE, &found.elf) ||
        !INFO(code, CODE_OBJECT_STORAGE_MEMORY_SIZE, &found.elf_size))
        return GT_HSA_STATUS_ERROR_INVALID_ARGUMENT;
    if (search->only_address && search->only_address - base >= found.place.size)
        return GT_HSA_STATUS_SUCCESS;
    found.place.image_start = base - found.place.address;
    if (!(found.uri = calloc((size_t)uri_length + 1, 1)))
        return GT_HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    (void)INFO(code, URI, found.uri);
    listed[count++] = found;
    return GT_HSA_STATUS_SUCCESS;
}

/* The loader crashes when asked about a code object whose loading failed half-way. */
static gt_hsa_status note_executable(uint64_t executable, void *search)
{
    uint32_t state = 0;
    gt_hsa.executable_get_info(executable, GT_HSA_EXECUTABLE_INFO_STATE, &state);
    return state == GT_HSA_EXECUTABLE_STATE_FROZEN
               ? loader.executable_iterate_loaded_code_objects(executable, note_code, search)
               : GT_HSA_STATUS_SUCCESS;
}

bool gt_hsa_code_list(uint64_t agent, uint64_t only_address)
{
    gt_hsa_code_forget();
    if (gt_hsa.system_get_major_extension_table(GT_HSA_EXTENSION_AMD_LOADER, 1, sizeof loader,
                                                &loader) != GT_HSA_STATUS_SUCCESS)
        return false;
    pthread_mutex_lock(&lock);
    (void)gt_exchange(&changed, false);
    listed = malloc(GT_TRACE_MAX_CODE_OBJECTS * sizeof *listed);
    bool complete = listed && loader.iterate_executables(note_executable,
                                                         &(struct search){agent, only_address}) ==
                                  GT_HSA_STATUS_SUCCESS;
    pthread_mutex_unlock(&lock);
    /* Not while iterating, since this takes the lock that the loader then holds. */
    for (uint32_t i = 0; i < count; i++) {
        uint64_t base = listed[i].place.address + listed[i].place.image_start;
        loader.query_host_address((const void *)base, &listed[i].image);
    }
    return complete;
}

void gt_hsa_code_forget(void)
{
    pthread_mutex_lock(&lock);
    while (count)
        free(listed[--count].uri);
    free(listed);
    listed = NULL;
    pthread_mutex_unlock(&lock);
}

const struct gt_code_object *gt_hsa_code_at(uint32_t index)
{
    return index < count ? &listed[index] : NULL;
}

bool gt_hsa_code_has_changed(void)
{
    return gt_load_acquire(&changed);
}

void gt_hsa_code_loaded(void)
{
    gt_store_release(&changed, true);
}

void gt_hsa_code_unloaded(uint64_t executable)
{
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++) {
        if (!executable || listed[i].executable == executable)
            gt_store_release(&listed[i].unloaded, true);
    }
    gt_store_release(&changed, true);
    pthread_mutex_unlock(&lock);
}
