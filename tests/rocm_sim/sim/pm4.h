/* What the aqlprofile double puts in a command buffer, in place of a real GPU's PM4 commands. */
#ifndef SIM_PM4_H
#define SIM_PM4_H

#include <stdint.h>

enum {
    PM4_MAGIC = 0x6d697321,
    PM4_PACKET_FORMAT = 1,
};

enum pm4_opcode {
    PM4_ENABLE = 1,

    PM4_COUNTERS_START,
    PM4_COUNTERS_READ,
    PM4_COUNTERS_STOP,

    PM4_TRACE_START,  /* The buffer, its size, the compute unit and the SIMD mask. */
    PM4_TRACE_MARKER, /* A code object's id, address and size. */
    PM4_TRACE_STOP,   /* Where to put each shader engine's status. */
};

enum {
    PM4_TRACE_ENGINES = 2, /* They have equal parts of the buffer. */
};

struct pm4_trace_status {
    uint64_t bytes, full;
};

struct pm4_command {
    uint32_t magic;
    uint32_t opcode;
    uint64_t arguments[7];
};

/* The arguments of PM4_COUNTERS_READ: one event of one instance of a block. */
struct pm4_counter_read {
    uint64_t address, samples, event, instance, counts_waves;
};

/* The vendor's AQL packet that runs a command buffer, laid out as the real one is. */
struct pm4_packet {
    uint16_t header;
    uint16_t format;
    uint32_t jump;
    uint32_t address_low, address_high;
    uint32_t words : 20, control : 12;
    uint32_t remaining_words;
    uint32_t reserved[8];
    uint64_t completion_signal;
};

#endif
