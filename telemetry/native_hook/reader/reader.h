/* The collector's side of a segment: all the work that is done for each event. Python parses this
 * file, and calls in once a batch.
 *
 * A segment is untrusted and may change or shrink at any moment, so the reader checks its own
 * copy of whatever it reads. Every index in a harvest is in range, and every op that it mentions
 * is among its `ops` or those of an earlier one. */
#ifndef GT_READER_H
#define GT_READER_H

#include <stdbool.h>

#include "ring_abi.h"

enum gt_reading {
    GT_READ_TOTALS,  /* Writes nothing, and leaves the ring to whoever drains it. */
    GT_READ_METRICS, /* Drains and folds. */
    GT_READ_SLOWEST, /* Also keeps the slowest launches, children, and failed memory calls. */
    GT_READ_ALL,     /* Also keeps every record. */
};

enum {
    GT_SLOWEST_OF_A_KIND = 48,
    GT_SLOWEST_OF_AN_OP = 4,      /* Or one slow kernel would leave no room for the others. */
    GT_MAX_KEPT_RECORDS = 131072, /* Between two harvests. */
    GT_MAX_CHILD_RECORDS = 8192,  /* Likewise, of those with a parent, at GT_READ_SLOWEST. */
    GT_BOUNDS = 15,
    GT_SCALE = 3,                 /* Of exponential histograms: eight buckets to a doubling. */
    GT_LOWEST_INDEX = -240,       /* Just above 2^-30 s, so below a nanosecond. */
    GT_EXPONENTIAL_BUCKETS = 520, /* Enough for any 64-bit count of nanoseconds. */
    GT_LONG_SAMPLE_NS = 1000000,  /* One that is shorter holds no whole time slice of another's. */
};

extern const uint64_t gt_histogram_bounds_ns[GT_BOUNDS];

struct gt_histogram {
    uint64_t counts[GT_BOUNDS + 1];
    double sum_ns;
};

/* OpenTelemetry's base-2 buckets, of seconds: `counts[i]` has index GT_LOWEST_INDEX + i. */
struct gt_exponential {
    uint64_t zeros;
    double sum_ns;
    uint64_t counts[GT_EXPONENTIAL_BUCKETS];
};

struct gt_exponentials {
    struct gt_exponential kernel_duration;
    struct gt_exponential queue_delay;
};

/* The part of an op's figures that is from records of GT_LONG_SAMPLE_NS or more. */
struct gt_long_samples {
    uint64_t count;
    uint64_t sum_ns;
    uint64_t longest_ns;
    double others;
    double others_ns;
};

struct gt_op_harvest {
    uint32_t index;
    struct gt_op totals;
    uint64_t timed; /* Valid records so far, and the sum of their durations. */
    uint64_t timed_ns;
    uint64_t invalid;
    /* Since the last harvest: the launches that records stood for besides themselves, and the
     * time that those would have taken. */
    double others;
    double others_ns;
    struct gt_long_samples long_samples; /* Since the last harvest too. */
    uint32_t favoured;                   /* Likewise: records with GT_FAVOURED. */
    uint64_t gained;                     /* Likewise: what `timed` and `timed_ns` have gained. */
    uint64_t gained_ns;
};

struct gt_parent_harvest {
    struct gt_parent entry;
    uint32_t children; /* That this reader has kept so far. */
};

/* What a hardware counter has gained since the last harvest. */
struct gt_counter_harvest {
    uint64_t name; /* String. */
    uint32_t op;   /* A kernel. */
    uint64_t samples;
    uint64_t sum;
};

/* The ops of which one is a queue's oldest unfinished launch. */
struct gt_suspects {
    uint32_t count;
    uint32_t ops[GT_SUSPECTS];
    bool complete; /* It is none but these. */
};

struct gt_device_harvest {
    struct gt_device totals;
    uint64_t busy_ns;            /* The union of timed kernels and graphs. */
    uint64_t last_end_ns;        /* Of those. */
    uint64_t last_begin_ns;      /* Of the unbroken stretch that ends there. */
    uint64_t long_busy_ns;       /* The union of the long samples among them. */
    uint64_t unfinished;         /* Launches on its live queues that are not known to have ended. */
    uint64_t oldest_ns;          /* Over its live queues; 0 if none is waiting. */
    struct gt_suspects suspects; /* Of the queue that `oldest_ns` is from. */
    struct gt_histogram kernel_duration;
    struct gt_histogram queue_delay;
    struct gt_shortage shortage; /* Its `sequence` is 0 if there has been none. */
};

/* Cumulative unless it says otherwise. Valid until the reader's next harvest. */
struct gt_harvest {
    struct gt_header header;
    uint64_t launches_dropped; /* The sum of the ops' `dropped`. */
    uint64_t invalid;
    uint64_t not_kept; /* Records beyond GT_MAX_KEPT_RECORDS. They are folded all the same. */
    uint64_t taken;    /* Records taken from the ring, by earlier readers too. */
    uint32_t device_count;
    struct gt_device_harvest *devices[GT_MAX_DEVICES];
    uint32_t op_count; /* Only those that changed. */
    struct gt_op_harvest *ops;
    uint32_t counter_count; /* Likewise. */
    struct gt_counter_harvest *counters;
    uint32_t record_count; /* Since the last harvest. */
    struct gt_record *records;
    uint32_t parent_count; /* Of those records, whose `parent` is a place here, plus one. */
    struct gt_parent_harvest *parents;
    uint32_t taped_count; /* These three likewise. See `gt_reader_start_tape`. */
    struct gt_record *taped;
    uint64_t not_taped;
};

enum gt_refusal {
    GT_NOT_A_SEGMENT = 1,
    GT_OTHER_VERSION,
    GT_MALFORMED,
    GT_SYSTEM_ERROR, /* See errno. */
};

/* Returns NULL with `*refusal` set. `file` stays the caller's. */
struct gt_reader *gt_reader_open(int file, enum gt_reading reading, enum gt_refusal *refusal,
                                 uint32_t *abi_version);
void gt_reader_close(struct gt_reader *reader);

/* Once its process is dead and its ring drained: gives back the room of the ring, and of the pages
 * that hold nothing. It can be opened again, but this reader can then only be closed. */
void gt_reader_hollow(struct gt_reader *reader, int file);

/* The header as it was when opened. Its start time is no later than that. */
const struct gt_header *gt_reader_header(const struct gt_reader *reader);

/* The records that earlier readers had taken from the ring. */
uint64_t gt_reader_taken_before(const struct gt_reader *reader);

/* Readers that carry on from each other's checkpoints are of one lineage: the low half of
 * `gt_control.drains`, as it was when opened. They count their drains in the high half. Any other
 * reader changes it, as do those of the first release, which count in the low half. */
uint32_t gt_reader_lineage(const struct gt_reader *reader);
void gt_reader_begin_lineage(struct gt_reader *reader); /* Adds one. */

/* Before the first drain: a device's union so far, so that later overlaps with it count once. */
void gt_reader_resume_busy(struct gt_reader *reader, uint32_t device, uint64_t busy_ns,
                           uint64_t last_begin_ns, uint64_t last_end_ns);

/* Before the first drain. Returns false if memory has run out. */
bool gt_reader_fold_exponential(struct gt_reader *reader);

/* A device's, as of the last harvest. NULL unless they were asked for. */
const struct gt_exponentials *gt_reader_exponentials(const struct gt_reader *reader,
                                                     uint32_t device);

/* Before the first drain: each harvest has every valid record as `taped`, whatever the
 * `gt_reading`. They take memory until they are dropped. */
void gt_reader_start_tape(struct gt_reader *reader);
void gt_reader_drop_tape(struct gt_reader *reader);

/* Keeps the last seconds of valid records, up to `capacity`. False if memory has run out. */
bool gt_reader_keep_recent(struct gt_reader *reader, uint32_t capacity);

struct gt_recent_copy {
    uint32_t count;
    bool has_forgotten; /* There were older ones. */
};

/* Copies the latest of them, oldest first. They may be of ops that no harvest has had yet. */
struct gt_recent_copy gt_reader_copy_recent(struct gt_reader *reader, struct gt_record *to,
                                            uint32_t most);

struct gt_turn {
    uint64_t records;
    bool caught_up; /* With what the ring held when the turn began. */
    bool times_all; /* Its hook is at GT_LEVEL_FULL. */
};

/* Folds what is in the ring, for a couple of milliseconds at most. */
struct gt_turn gt_reader_drain(struct gt_reader *reader);

/* Whether more than time has passed since the last harvest, or the hook has fallen silent. */
bool gt_reader_has_news(struct gt_reader *reader);

/* Returns NULL once the file has been truncated. */
const struct gt_harvest *gt_reader_harvest(struct gt_reader *reader);

/* Copies a string to `text`, which has room for it or for GT_MAX_STRING_BYTES. Returns its length:
 * 0 if it is bad.
 */
uint32_t gt_reader_string(struct gt_reader *reader, uint64_t string, char *text);

void gt_reader_request_level(struct gt_reader *reader, uint64_t level_request, bool profiler);
void gt_reader_request_call(struct gt_reader *reader, uint64_t call_request);
void gt_reader_request_budget(struct gt_reader *reader, uint64_t overhead_budget_ppm);

/* Drains its readers often enough that no ring fills, on a thread that never needs Python's lock.
 */
struct gt_pump *gt_pump_new(void);
void gt_pump_free(struct gt_pump *pump);
void gt_pump_run(struct gt_pump *pump); /* Until gt_pump_stop. */
void gt_pump_stop(struct gt_pump *pump);
/* Readers with the same `guest`, other than 0, share one bounded turn. */
void gt_pump_add(struct gt_pump *pump, struct gt_reader *reader, uint64_t guest);
void gt_pump_remove(struct gt_pump *pump, struct gt_reader *reader);

#endif
