/* The segment: the shared memory between one traced process (the hook) and the collector.
 *
 * This is its one definition. Python parses this file too, so constants are enums.
 *
 * Terms
 *   op      A kind of work on one device: a kernel, a graph, fills, or copies in one direction. It
 *           is what gets counted and sampled. Several ops may share a name.
 *   launch  One submission of an op.
 *   record  One event in the ring. Counts never depend on records, so a full ring costs only
 *           detail.
 *   lane    One of the ring's independent circular buffers.
 *
 * Layout
 *   The header is at offset 0 and locates every other table. Integers are in the host's byte
 *   order, and times are CLOCK_BOOTTIME nanoseconds.
 *
 * Who writes what
 *   The collector writes `gt_control` and the read positions. The hook writes all the rest.
 *   "Fixed" fields are filled before the file gets its name, or before the release-store of the
 *   count that publishes their entry. Other fields are 64-bit or 32-bit atomics, relaxed unless
 *   their comment says otherwise. The collector trusts none of it.
 *
 * The ring
 *   A writer takes a lane by setting the low bit of its head with one compare-and-swap, copies
 *   its record to the slot at the head's position, and release-stores the next position, which
 *   also gives the lane back. A lane that is taken or full is never waited for: the writer tries
 *   the next, and drops the record when none will do. So a writer that stalls or dies holds up
 *   no other writer, and not the reader, which reads only below the head. Threads keep to their
 *   last lane and so share no cache line. The reader restores order by merging lanes on `end_ns`.
 *
 * Compatibility
 *   Zero means "absent" in every reserved field and spare table, and a reader skips kinds of
 *   record and op that it does not know, so those can be given a meaning within a version. Any
 *   other change raises GT_ABI_VERSION, and the reader must go on reading the old one.
 */
#ifndef GT_RING_ABI_H
#define GT_RING_ABI_H

#include <assert.h>
#include <stdint.h>

enum {
    GT_MAGIC = 0x70617467, /* "gtap" */
    GT_ABI_VERSION = 1,
};

/* A reader refuses a segment that exceeds these. */
enum {
    GT_MAX_SEGMENT_BYTES = 256 << 20,
    GT_MAX_DEVICES = 65, /* The host and 64 GPUs or partitions. */
    GT_MAX_OPS = 32768,
    GT_MAX_QUEUES = 1024,
    GT_MAX_COUNTERS = 16384,
    GT_MAX_PARENTS = 4096,
    GT_MAX_LANES = 64,
    GT_MAX_STRING_BYTES = 65536,
    GT_MAX_STRING_TABLE_BYTES = 8 << 20,
    GT_MAX_WEIGHT = 1 << 24,
};

enum gt_level {
    GT_LEVEL_OFF = 1,
    GT_LEVEL_LIGHT,
    GT_LEVEL_FULL,
};

/* How much the hook can see. It only ever gets worse. */
enum gt_state {
    GT_STATE_TRACING,
    GT_STATE_UNTIMED,    /* Everything is counted, but device times cannot be had. */
    GT_STATE_NO_KERNELS, /* Some or all kernels go unseen. */
    GT_STATE_ASIDE,      /* Nothing is seen. */
};

enum gt_life {
    GT_LIFE_RUNNING = 1, /* So it stays if a signal or _exit ends the process. */
    GT_LIFE_EXITED,
};

/* What a hook has to tell that does not lessen what it sees. */
enum gt_note {
    GT_NOTE_KERNELS,  /* Kernels are seen in an unusual way, and why. */
    GT_NOTE_COUNTERS, /* Why hardware counters that were asked for are not read. */
    GT_NOTE_COPIES,
    GT_NOTE_MEMORY,
    GT_NOTE_PROFILER, /* What the vendor's profiling library costs, or why it is not in use. */
    GT_NOTE_SLOTS,
};

enum gt_op_kind {
    GT_OP_KERNEL = 1,
    GT_OP_GRAPH,
    GT_OP_COPY,
    GT_OP_FILL,
};

enum gt_op_flag {
    GT_OP_IN_GRAPH = 1, /* Runs as a graph's node, so its time is part of that graph's. */
    GT_OP_INEXACT = 2,  /* A graph with uncounted nodes, or a copy or fill of unknown size. */
    GT_OP_UNTIMED = 4,  /* Is never sampled, and so has no estimate, but may be timed at full. */
    GT_OP_PAGEABLE = 8, /* A copy whose host memory the runtime has to stage or pin. */
};

enum gt_direction {
    GT_HOST_TO_DEVICE = 1,
    GT_DEVICE_TO_HOST,
    GT_DEVICE_TO_DEVICE,
    GT_PEER_TO_PEER,
    GT_HOST_TO_HOST,
};

enum gt_memory_kind {
    GT_MEMORY_DEVICE,
    GT_MEMORY_PINNED,
    GT_MEMORY_MANAGED,
    GT_MEMORY_KIND_SLOTS = 4,
};

/* Properties of an allocation and of the pool that it came from. */
enum gt_memory_flag {
    GT_MEMORY_FINE_GRAINED = 1,
    GT_MEMORY_COARSE_GRAINED = 2,
    GT_MEMORY_KERNARG = 4,
    GT_MEMORY_ACCESSIBLE_BY_ALL = 8,
    GT_MEMORY_REGISTERED = 16, /* The application's own pages, pinned. */
    GT_MEMORY_HANDLE = 32,     /* Physical memory, known by a handle and not by an address. */
    GT_MEMORY_STREAM_ORDERED = 64,
    GT_MEMORY_READ_ONLY = 128,     /* Its pool's segment, or the access that was given. */
    GT_MEMORY_GROUP_SEGMENT = 256, /* Local to a workgroup. With neither, the segment is global. */
    GT_MEMORY_NO_ACCESS = 512,     /* Access was taken away. */
};

enum gt_outcome {
    GT_SUCCEEDED,
    GT_OUT_OF_MEMORY,
    GT_FAILED,
    GT_OUTCOME_SLOTS,
};

/* Why an event has no record. */
enum gt_loss {
    GT_LOSS_NO_TIMER,      /* Every signal or event of the hook's pool was in use. */
    GT_LOSS_TIMING_FAILED, /* The runtime gave no time, or one that cannot be trusted. */
    GT_LOSS_UNFINISHED,    /* Its queue, context or process ended first. */
    GT_LOSS_RING_FULL,     /* Other than a launch: those are counted by op. */
    GT_LOSS_COUNTERS,      /* A reading of hardware counters failed, or was not one kernel's. */
    GT_LOSS_SLOTS = 8,
};

/* A string is a uint64_t: its offset in the string table, shifted left by 32, plus its length.
 * The table is append-only. Its bytes are not terminated and need not be UTF-8. */

struct gt_table {
    uint32_t offset; /* From the start of the segment; a multiple of 64. */
    uint32_t capacity;
};

/* Fixed. A hook that stood aside for want of room has only strings. */
struct gt_layout {
    struct gt_table strings;        /* char */
    struct gt_table devices;        /* gt_device */
    struct gt_table ops;            /* gt_op */
    struct gt_table queues;         /* gt_queue */
    struct gt_table lanes;          /* gt_lane */
    struct gt_table read_positions; /* uint64_t for each lane; the collector release-stores it. */
    struct gt_table records;        /* gt_record; a power of two for each lane, lane after lane. */
    struct gt_table counters;       /* gt_counter; may be absent. */
    struct gt_table shortages;      /* gt_shortage for each device; may be absent. */
    struct gt_table standstills;    /* gt_standstill for each queue; may be absent. */
    struct gt_table faults;         /* gt_fault for each device; may be absent. */
    struct gt_table parents;        /* gt_parent; a power of two, or absent. */
    struct gt_table spare[2];
};

/* Written by the collector, and applied by the hook at its next heartbeat. */
struct gt_control {
    /* A gt_level in the low 8 bits, or 0 for the level that the process started at. The rest is
     * the time in milliseconds at which the hook ends the change, or 0 for never. One word, so
     * that a level is never seen without its deadline. */
    uint64_t level_request;
    uint64_t overhead_budget_ppm; /* Sets the sample rate; 0 for the process's own. */
    /* Release-incremented after read positions move. While it stands still, a ring that was full
     * is still full, and writers need not look. */
    uint64_t drains;
    /* Changed to have the hook connect to the socket that lies beside its segment, where someone
     * waits with a request. 0 asks for nothing. */
    uint64_t call_request;
    /* A copy of the `level_request` that allows the vendor's profiling library to be loaded, at a
     * lasting cost. Stored before it, and so never taken for part of another request. */
    uint64_t profiler_request;
    uint64_t reserved[3];
};

struct gt_header {
    /* Fixed. */
    uint32_t magic;
    uint32_t abi_version;
    uint64_t size;
    struct gt_layout layout;
    uint8_t instance_id[16]; /* Random: PIDs repeat between containers and over time. */
    uint64_t started_ns;
    uint32_t pid; /* As the process sees it. */
    uint32_t parent_pid;
    uint64_t source;      /* String: which hook this is. */
    uint64_t executable;  /* String. */
    uint64_t host;        /* String. */
    uint64_t environment; /* String: the NAME=value entries that identify it, each ended by NUL. */

    uint32_t level;
    uint32_t state;        /* Release-stored after `reason`. */
    uint64_t reason;       /* String, release-stored: why the state is not GT_STATE_TRACING. */
    uint64_t heartbeat_ns; /* Ten times a second, and at exit. Release-stored after `off_ns`. */
    uint64_t off_ns;       /* Time spent at GT_LEVEL_OFF, up to the heartbeat. */
    uint32_t device_count; /* These four are release-stored once the entry is filled. */
    uint32_t op_count;
    uint32_t queue_count;
    uint32_t counter_count;
    uint64_t notes[GT_NOTE_SLOTS]; /* Strings, release-stored. */
    uint64_t life;                 /* A gt_life; 0 if the hook does not tell. */
    uint64_t reserved[4];
    uint64_t lost[GT_LOSS_SLOTS];

    struct gt_control control;
};

struct gt_memory_totals {
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t allocations[GT_OUTCOME_SLOTS];
    uint64_t frees;
    uint64_t last_failed_bytes;
    uint64_t capacity_bytes; /* The whole device's; 0 if unknown. */
};

enum {
    GT_LARGEST_SIZES = 4,
};

/* The latest moment at which a request for a device's memory ended in GT_OUT_OF_MEMORY. */
struct gt_shortage {
    /* Such moments, times two; plus one while the rest changes. All are release-stored. A reader
     * that finds it even, and the same after reading the rest, has a whole entry. */
    uint64_t sequence;
    uint64_t at_ns;
    uint64_t requested_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t free_bytes;    /* On the whole device, by the driver's word; 0 if unknown. */
    uint64_t kernels;       /* Launched on the device until then; for GT_HOST, on any. */
    uint64_t granted_bytes; /* The largest allocation since. It alone goes on changing. */
    uint32_t kind;
    uint32_t live_allocations; /* This and the next two are 0 if there was no time to look. */
    uint64_t largest_bytes[GT_LARGEST_SIZES]; /* Of the live allocations, the largest first. */
    uint32_t largest_counts[GT_LARGEST_SIZES];
    uint64_t reserved;
};

/* Entry GT_HOST holds what belongs to no GPU: pinned memory, and copies within the host. */
enum {
    GT_HOST = 0,
};

struct gt_device {
    uint64_t uuid;  /* Fixed string. */
    uint64_t model; /* Fixed string. */
    uint64_t queues_created;
    uint64_t queues_destroyed;
    uint64_t waits; /* Calls in which the host waited for this device, and their total time. */
    uint64_t wait_ns;
    uint64_t reserved[2];
    struct gt_memory_totals memory[GT_MEMORY_KIND_SLOTS];
};

struct gt_op {
    /* Fixed. */
    uint64_t name; /* String, as the runtime spells it. 0 for copies and fills, and once a table is
                      full. */
    uint8_t kind;
    uint8_t flags;
    uint8_t direction;
    uint8_t stratum; /* Keeps apart launches of one name whose times differ widely. */
    uint32_t device;

    uint64_t launches; /* Release-incremented, so that `promised` never lags behind it. */
    uint64_t bytes;
    /* Launches whose record has been written, dropped for a full ring, or is still to come. The
     * collector estimates the time of the dropped and of the rest. */
    uint64_t promised;
    uint64_t dropped; /* Release-incremented, so that `launches` never lags behind it. */
    uint32_t stride;  /* At GT_LEVEL_LIGHT, one launch in this many is timed. */
    uint32_t samples_this_beat;
    uint64_t reserved;
};

/* One hardware counter's total over the launches of one kernel op for which it was read. */
struct gt_counter {
    uint64_t name; /* Fixed string. */
    uint32_t op;   /* Fixed. */
    uint32_t reserved;
    /* Readings times two; plus one while `sum` changes. Release-stored, as `sum` is. A reader that
     * finds it even, and the same after reading `sum`, has a pair that belongs together. */
    uint64_t sequence;
    uint64_t sum;
};

enum {
    GT_RECENT_LAUNCHES = 16,
    GT_SUSPECTS = 7,
};

/* Work in flight. An entry is reused after its queue is destroyed. Entry 0 stands for every
 * queue that has no entry, and means nothing. */
struct gt_queue {
    uint32_t id; /* Unique in the process; 0 while the entry is free. Release-stored. */
    uint32_t device;
    uint64_t submitted;
    uint64_t finished;  /* How many of those are known to have ended. */
    uint64_t oldest_ns; /* Since when a launch is known to have been unfinished, or 0. */
    /* While the queue stands still: the ops of which one must be the oldest unfinished launch. The
     * count is release-stored after them. It is 0 if they are unknown, and may exceed GT_SUSPECTS,
     * which means that there are others. */
    uint32_t suspect_count;
    uint32_t suspects[GT_SUSPECTS];
    uint32_t recent_ops[GT_RECENT_LAUNCHES]; /* Launch n, from 0, is at n % GT_RECENT_LAUNCHES. */
};

/* The queue of the same index has work in flight, and has not been seen to move. */
struct gt_standstill {
    /* For how long, or 0. Release-stored after the rest, and after the queue's suspects. It grows
     * only as the hook looks, so a process that is stopped is not taken for stuck. */
    uint64_t still_ns;
    uint64_t launches; /* Of which one is the oldest unfinished. The queue may move among them. */
};

/* Launches that are not known to have ended, and the ops that they are of. */
struct gt_lineup {
    uint64_t launches;
    uint16_t count;
    uint16_t has_others; /* Some are of ops that are not named. */
    uint32_t ops[GT_SUSPECTS];
};

/* The first error by which the device of the same index ended the process's work. */
struct gt_fault {
    uint64_t time_ns; /* 0 if there has been none. Release-stored once the rest is fixed. */
    uint64_t error;   /* Strings: the runtime's name for it, what that means, and what to do. */
    uint64_t cause;
    uint64_t advice;
    struct gt_lineup suspects; /* The latest first. */
};

struct gt_lane {
    /* Records written, times two; plus one while a writer holds the lane. Taken with an acquiring
     * compare-and-swap, given back with a release-store, and acquire-loaded by the reader. */
    uint64_t head;
    uint64_t reserved[15]; /* Two cache lines, since processors fetch them in pairs. */
};

/* One of the application's sampled spans, under which work was launched. They are numbered from 1,
 * and number n is at n % capacity until a later one takes its place. */
struct gt_parent {
    uint64_t trace_id[2]; /* The bytes of these two are in W3C's order. */
    uint64_t span_id;
    /* 0 while the rest changes. All are release-stored. A reader that finds it the same before and
     * after reading the rest has a whole entry. */
    uint32_t number;
    uint32_t launches; /* So far, of those that could have been timed. */
};

enum {
    GT_MAX_CHILDREN = 256, /* Later launches under the span are like any other. */
    /* Added to a parent's number: the launch was timed for that span's sake, and not by chance. */
    GT_FAVOURED = 1 << 30,
};

enum gt_record_type {
    GT_RECORD_LAUNCH = 1, /* A timed launch, from its dispatch to its completion. */
    GT_RECORD_ALLOC,
    GT_RECORD_FREE,
    GT_RECORD_QUEUE_CREATE,
    GT_RECORD_QUEUE_DESTROY,
    /* These three have a gt_memory_detail, and change no total. A size of 0 is unknown. */
    GT_RECORD_ACCESS, /* The record's device was given access to memory, or had it changed. */
    GT_RECORD_MAP,    /* Physical memory was given an address. */
    GT_RECORD_UNMAP,
};

struct gt_launch_detail {
    uint32_t op;
    uint32_t weight;      /* How many launches this one stands for, itself included. */
    uint64_t dispatch_ns; /* When the host submitted it; 0 if unknown. */
    uint64_t complete_ns; /* When the hook saw that it had ended. */
    uint32_t group_size;  /* Threads in a block or workgroup. */
    uint32_t parent;      /* A gt_parent's number; or 0. */
};

struct gt_memory_detail {
    uint64_t address;
    uint32_t flags;
    uint8_t kind;
    uint8_t outcome;
};

struct gt_record {
    uint16_t type;
    uint16_t device;
    uint32_t queue_id;
    uint64_t begin_ns; /* On the device for a launch; otherwise those of the host's call. */
    uint64_t end_ns;
    uint64_t size; /* Bytes; for a kernel, its blocks or workgroups. */
    union {
        struct gt_launch_detail launch;
        struct gt_memory_detail memory;
    };
};

static_assert(sizeof(struct gt_header) == 448, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_control) == 64, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_device) == 320, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_shortage) == 128, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_op) == 64, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_counter) == 32, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_queue) == 128, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_standstill) == 16, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_fault) == 72, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_lane) == 128, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_parent) == 32, "layout changed: raise GT_ABI_VERSION");
static_assert(sizeof(struct gt_record) == 64, "layout changed: raise GT_ABI_VERSION");

#endif
