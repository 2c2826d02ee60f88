/* What a segment tells of work that does not end. Python parses this file.
 *
 * Counts and device indexes are in range. Ops and strings are as the segment has them. */
#ifndef GT_READER_FLIGHT_H
#define GT_READER_FLIGHT_H

#include "reader/reader.h"

enum {
    GT_MAX_STANDSTILLS = 32, /* The longest are kept. */
};

struct gt_still_queue {
    uint32_t id;
    uint32_t device;
    uint64_t still_ns;
    struct gt_lineup suspects;
};

struct gt_device_fault {
    uint32_t device;
    struct gt_fault fault;
};

struct gt_device_in_flight {
    uint32_t device;
    struct gt_lineup launches;
};

struct gt_flight_report {
    uint64_t life; /* A gt_life. */
    uint32_t still_count;
    struct gt_still_queue still[GT_MAX_STANDSTILLS];
    uint32_t fault_count;
    struct gt_device_fault faults[GT_MAX_DEVICES];
    uint32_t in_flight_count; /* Devices on which the hook last saw a launch unfinished. */
    struct gt_device_in_flight in_flight[GT_MAX_DEVICES];
};

/* Tells of the first `devices` devices. `in_flight` is filled only if the process has `ended`. */
void gt_reader_flight(struct gt_reader *reader, uint32_t devices, bool ended,
                      struct gt_flight_report *report);

#endif
