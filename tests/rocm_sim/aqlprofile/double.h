/* A double of AMD's aqlprofile library: the same name and calls, with commands that the simulator
 * runs. Where the real one would crash or corrupt something, this one aborts and says why.
 *
 *   AQLPROFILE_FAIL=N   The Nth buffer that is asked for fails, once the caller has allocated it.
 */
#ifndef DOUBLE_H
#define DOUBLE_H

#include <stdbool.h>

/* The header defines this constant with external linkage, once for each file that includes it. */
#pragma weak HSA_VEN_AMD_AQLPROFILE_LEGACY_PM4_PACKET_SIZE

#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include "../sim/pm4.h"

#define EXPORT __attribute__((visibility("default")))

enum buffer_flag {
    DEVICE_ACCESS = 1,
    HOST_ACCESS = 2,
    HINT_HOST = 1 << 2,
    HINT_UNCACHED = 2 << 2,
    HINT_NONCOHERENT = 4 << 2,
};

struct callbacks {
    hsa_status_t (*allocate)(void **address, uint64_t bytes, uint32_t flags, void *data);
    void (*free)(void *address, void *data);
    hsa_status_t (*copy)(void *to, const void *from, size_t bytes, void *data);
    void *data;
};

/* library.c */
_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* First in every call. Aborts if calls overlap, or come after the library's exit handler. */
#define ENTER const int entered __attribute__((cleanup(leave), unused)) = enter()
int enter(void);
void leave(const int *entered);

/* Aborts unless it is a GPU of the first runtime that the library was asked about. */
void check_agent(hsa_agent_t agent);
/* NULL if it fails. Aborts unless the memory is what `flags` ask for. `agent` may be {0}. */
void *get_buffer(const struct callbacks *callbacks, hsa_agent_t agent, uint64_t bytes,
                 uint32_t flags);
/* Like the real one, it leaves the header and the signal as they were. */
void point_packet(hsa_ext_amd_aql_pm4_packet_t *packet, const struct pm4_command *commands,
                  unsigned count);

#endif
