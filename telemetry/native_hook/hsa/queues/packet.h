/* Reading AQL packets. */
#ifndef GT_HSA_PACKET_H
#define GT_HSA_PACKET_H

#include <string.h>

#include "base.h"
#include "hsa/abi/abi.h"

static inline uint8_t gt_hsa_type_of(const struct gt_hsa_packet *packet)
{
    return packet->header & 0xff;
}

static inline bool gt_hsa_has_format(const struct gt_hsa_packet *packet, uint8_t format)
{
    return gt_hsa_type_of(packet) == GT_HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
           (packet->setup & 0xff) == format;
}

static inline bool gt_hsa_is_dispatch(const struct gt_hsa_packet *packet)
{
    return gt_likely(gt_hsa_type_of(packet) == GT_HSA_PACKET_TYPE_KERNEL_DISPATCH) ||
           gt_hsa_has_format(packet, GT_HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH);
}

static inline bool gt_hsa_is_barrier(const struct gt_hsa_packet *packet)
{
    return gt_hsa_type_of(packet) == GT_HSA_PACKET_TYPE_BARRIER_AND ||
           gt_hsa_type_of(packet) == GT_HSA_PACKET_TYPE_BARRIER_OR ||
           gt_hsa_has_format(packet, GT_HSA_AMD_PACKET_TYPE_BARRIER_VALUE);
}

/* Whether it starts only once everything before it has ended. */
static inline bool gt_hsa_is_ordered(const struct gt_hsa_packet *packet)
{
    return packet->header >> GT_HSA_PACKET_HEADER_BARRIER & 1;
}

static inline unsigned gt_hsa_release_scope(const struct gt_hsa_packet *packet)
{
    return packet->header >> GT_HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3;
}

static inline bool gt_hsa_has_dependencies(const struct gt_hsa_packet *packet)
{
    struct gt_hsa_barrier barrier;
    struct gt_hsa_value_barrier by_value;
    memcpy(&barrier, packet, sizeof barrier);
    memcpy(&by_value, packet, sizeof by_value);
    if (gt_hsa_has_format(packet, GT_HSA_AMD_PACKET_TYPE_BARRIER_VALUE))
        return by_value.signal;
    const uint64_t *signals = barrier.dep_signal;
    return signals[0] | signals[1] | signals[2] | signals[3] | signals[4];
}

/* The signals of which each holds `packet` back while it is above 0. */
static inline struct gt_hsa_barrier gt_hsa_gates_of(const struct gt_hsa_packet *packet)
{
    struct gt_hsa_barrier barrier = {0};
    struct gt_hsa_value_barrier by_value;
    memcpy(&by_value, packet, sizeof by_value);
    if (gt_hsa_type_of(packet) == GT_HSA_PACKET_TYPE_BARRIER_AND)
        memcpy(&barrier, packet, sizeof barrier);
    else if (gt_hsa_has_format(packet, GT_HSA_AMD_PACKET_TYPE_BARRIER_VALUE) &&
             by_value.cond == GT_HSA_SIGNAL_CONDITION_LT && by_value.value == 1)
        barrier.dep_signal[0] = by_value.signal;
    return barrier;
}

static inline uint32_t gt_hsa_workgroup_size(const struct gt_hsa_packet *dispatch)
{
    return (uint32_t)dispatch->workgroup_size_x * dispatch->workgroup_size_y *
           dispatch->workgroup_size_z;
}

static inline uint64_t gt_hsa_workgroups_along(uint32_t grid_size, uint16_t workgroup_size)
{
    return workgroup_size ? grid_size / workgroup_size + (grid_size % workgroup_size != 0) : 0;
}

static inline uint64_t gt_hsa_workgroups(const struct gt_hsa_packet *dispatch)
{
    if (gt_hsa_type_of(dispatch) == GT_HSA_PACKET_TYPE_KERNEL_DISPATCH)
        return gt_hsa_workgroups_along(dispatch->grid_size_x, dispatch->workgroup_size_x) *
               gt_hsa_workgroups_along(dispatch->grid_size_y, dispatch->workgroup_size_y) *
               gt_hsa_workgroups_along(dispatch->grid_size_z, dispatch->workgroup_size_z);
    struct gt_hsa_extended_dispatch extended;
    memcpy(&extended, dispatch, sizeof extended);
    return (uint64_t)extended.cluster_count_x * extended.cluster_count_y *
           extended.cluster_count_z * extended.cluster_size_x * extended.cluster_size_y *
           extended.cluster_size_z;
}

static inline uint64_t gt_hsa_work_items(const struct gt_hsa_packet *dispatch)
{
    if (gt_likely(gt_hsa_type_of(dispatch) == GT_HSA_PACKET_TYPE_KERNEL_DISPATCH))
        return (uint64_t)dispatch->grid_size_x * dispatch->grid_size_y * dispatch->grid_size_z;
    return gt_hsa_workgroups(dispatch) * gt_hsa_workgroup_size(dispatch);
}

#endif
