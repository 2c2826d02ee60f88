/* The little of aqlprofile's binary interface that counters rely on, in the manner of abi.h.
 *
 * The runtime's headers declare its first version, and tests compare that part with them. The
 * second is in the library's own aql_profile_v2.h. */
#ifndef GT_HSA_ABI_AQLPROFILE_H
#define GT_HSA_ABI_AQLPROFILE_H

#include "abi.h"

/* Version 1. */

enum {
    GT_AQL_VERSION_MAJOR = 1,
    GT_AQL_INFO_BLOCK_COUNTERS = 4,
    GT_AQL_INFO_BLOCK_ID = 5,
    GT_AQL_INFO_ENABLE_CMD = 6,
};

struct gt_aql_descriptor {
    void *ptr;
    uint32_t size;
};

struct gt_aql_profile {
    uint64_t agent;
    uint32_t type;
    const void *events;
    uint32_t event_count;
    const void *parameters;
    uint32_t parameter_count;
    struct gt_aql_descriptor output_buffer;
    struct gt_aql_descriptor command_buffer;
};

struct gt_aql_id_query {
    const char *name;
    uint32_t id;
    uint32_t instance_count;
};

typedef gt_hsa_status (*gt_aql_get_info)(struct gt_aql_profile *, uint32_t, void *);

/* Version 2. */

/* A buffer's flags. */
enum {
    GT_AQL_DEVICE_ACCESS = 1,
    GT_AQL_HOST_ACCESS = 2,
    GT_AQL_HINT_MASK = 0x3f << 2,
    GT_AQL_HINT_DEVICE_UNCACHED = 2 << 2,
};

enum {
    GT_AQL_AGENT_VERSION_V1 = 2,
};

/* Version 0 of it ends before `domain`. */
struct gt_aql_agent_info {
    const char *agent_gfxip;
    uint32_t xcc_num, se_num, cu_num, shader_arrays_per_se;
    uint32_t domain, location_id;
};

struct gt_aql_event {
    uint32_t block_index, event_id, flags, block_name;
};

struct gt_aql_pmc_profile {
    uint64_t agent; /* From register_agent. */
    const struct gt_aql_event *events;
    uint32_t event_count;
};

struct gt_aql_pmc_packets {
    struct gt_hsa_packet start_packet, stop_packet, read_packet;
};

typedef gt_hsa_status (*gt_aql_allocator)(void **, uint64_t, uint32_t, void *);
typedef void (*gt_aql_deallocator)(void *, void *);
typedef gt_hsa_status (*gt_aql_copier)(void *, const void *, size_t, void *);
typedef gt_hsa_status (*gt_aql_pmc_visitor)(struct gt_aql_event, uint64_t, uint64_t, void *);

/* X(result, name, parameters...), each under the prefix aqlprofile_. */
/* clang-format off */
#define GT_AQL_PMC_CALLS(X)                                                                        \
    X(gt_hsa_status, register_agent, uint64_t *, const struct gt_aql_agent_info *)                 \
    X(gt_hsa_status, get_pmc_info, const struct gt_aql_pmc_profile *, uint32_t, void *)            \
    X(gt_hsa_status, pmc_create_packets, uint64_t *, struct gt_aql_pmc_packets *,                  \
      struct gt_aql_pmc_profile, gt_aql_allocator, gt_aql_deallocator, gt_aql_copier, void *)      \
    X(gt_hsa_status, pmc_iterate_data, uint64_t, gt_aql_pmc_visitor, void *)                       \
    X(void, pmc_delete_packets, uint64_t)
#define GT_AQL_NEWER_CALLS(X)                                                                      \
    X(gt_hsa_status, register_agent_info, uint64_t *, const void *, uint32_t)
/* clang-format on */

#endif
