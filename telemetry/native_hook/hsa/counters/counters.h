/* Hardware counters, read around a sample of kernels: start, the kernel, read, stop.
 *
 * Counters belong to the whole GPU, so the measured kernel must have it to itself. Its queue takes
 * a turn: it waits for what the other queues were given before, and they wait for it with what they
 * are given after. The GPU does the waiting. If that lasts too long, as it will when the program's
 * own order is another, the poller gives the turn up, everything goes on, and the reading is lost.
 */
#ifndef GT_HSA_COUNTERS_H
#define GT_HSA_COUNTERS_H

#include "hsa/escorts/aqlprofile.h"
#include "hsa/escorts/escort.h"

enum {
    GT_MAX_COUNTERS_ASKED = 16,
    GT_COUNTER_NAME_BYTES = 32,
    GT_READINGS_IN_FLIGHT = 8,
    GT_MAX_QUEUES_AWAITED = 16,
    GT_FAILURES_BEFORE_TELLING = 8,
};

/* counter_names.c */
struct gt_counter_request {
    char name[GT_COUNTER_NAME_BYTES];
    char block[GT_COUNTER_NAME_BYTES];
    const int16_t *events; /* By architecture; NULL for BLOCK:EVENT. */
    uint32_t raw_event;
};
struct gt_counter_requests {
    uint32_t count;
    struct gt_counter_request asked[GT_MAX_COUNTERS_ASKED];
};
void gt_counters_parse(const char *text, struct gt_counter_requests *requests);
/* Below 0 if the architecture has no such counter. */
int gt_counter_event(const struct gt_counter_request *request, const char *architecture);

/* counter_notes.c: why counters are not read. */
/* For good. What has been told already is not told again. */
void gt_counters_tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
enum gt_counter_obstacle {
    GT_COUNTERS_NO_ROOM,
    GT_COUNTERS_UNORDERED,
    GT_COUNTERS_NEVER_ALONE,
    GT_COUNTERS_UNSEEN_KERNELS,
    GT_COUNTER_OBSTACLES,
};
/* For as long as it stands in the way. `*present` is the caller's record of what it last said. */
void gt_counters_obstacle(enum gt_counter_obstacle obstacle, bool *present, bool is_present);

/* counter_sets.c: the library's side. */
struct gt_counter_set {
    uint64_t handle; /* 0 for none. */
    struct gt_aql_pmc_packets packets;
    struct gt_aql_buffers buffers;
    struct gt_op *op; /* What it was last put around. */
};
struct gt_counter_plan {
    uint32_t count;
    struct gt_planned_counter {
        const char *name;
        uint32_t block, event, instances;
    } counters[GT_MAX_COUNTERS_ASKED];
    struct gt_counter_set sets[GT_READINGS_IN_FLIGHT];
};
/* Returns NULL, or why the library cannot be used. */
const char *gt_counter_sets_open(void);
/* Tells of what it leaves out. If it returns false, it holds nothing. */
bool gt_counter_plan_make(struct gt_counter_plan *plan, uint64_t agent,
                          const struct gt_counter_requests *requests);
/* Gives a value for each of the plan's counters. */
bool gt_counter_set_read(const struct gt_counter_plan *plan, const struct gt_counter_set *set,
                         uint64_t *values);
void gt_counter_plan_release(struct gt_counter_plan *plan);

/* counter_rate.c: how often a device is measured. */
struct gt_counter_rate {
    uint64_t paid_until_ns;
    struct gt_map last_read_ns; /* By op. */
};
bool gt_counter_rate_allows(struct gt_counter_rate *rate, const struct gt_op *op, uint64_t now_ns);
/* Charges for a reading of `op`. */
void gt_counter_rate_read(struct gt_counter_rate *rate, const struct gt_op *op, uint64_t now_ns);
/* Charges for something else of about that cost, if there is that much to spare. */
bool gt_counter_rate_spend(struct gt_counter_rate *rate, uint64_t now_ns);
void gt_counter_rate_stalled(struct gt_counter_rate *rate, uint64_t stall_ns, uint64_t now_ns);

/* counter_queues.c. Here and in counter_turns.c, the caller holds its device's lock. */
struct gt_counted_queue {
    struct gt_counted_queue *next;
    struct gt_queue *progress; /* NULL once the queue is gone. */
    uint64_t offered;          /* The positions of the last dispatch that was offered, */
    uint64_t marked;           /* of the last with a mark behind it, */
    uint64_t measured;         /* and of the last that was measured. */
    uint64_t marks;            /* Signal: how many marks the GPU has yet to reach. */
    uint64_t gate;             /* Signal: 1 until the GPU has passed the queue's gate. */
    uint32_t marks_left;
    bool awaited, gated; /* In this turn. */

    uint32_t refusals; /* In a row. */
    bool lacks_room;
    uint32_t before_count, after_count;
    struct gt_hsa_packet before[GT_MAX_QUEUES_AWAITED + 3], after[2];
};
struct gt_counter_turns {
    struct gt_counted_queue *queues;
    struct gt_counted_queue *holder; /* NULL between turns. */
    uint64_t arrived;                /* Signal: 1 until the holder begins to wait for others. */
    uint64_t unfinished;             /* Signal: how many readings have yet to stop. */
    uint64_t patience;               /* Signal: 1 until the turn is given up. */
    bool closed;                     /* No more readings may join the turn. */
    bool spoiled;
};
bool gt_turns_init(struct gt_counter_turns *turns);
/* Only once gt_turns_are_quiet. */
void gt_turns_destroy(struct gt_counter_turns *turns);
/* Whether the GPU has run every packet that names one of the signals. */
bool gt_turns_are_quiet(const struct gt_counter_turns *turns);
/* NULL if there is no memory. */
struct gt_counted_queue *gt_turns_add_queue(struct gt_counter_turns *turns,
                                            struct gt_queue *progress);
/* Only between turns, since the holder's packets may name another queue's signal. */
void gt_turns_free_gone_queues(struct gt_counter_turns *turns);

/* counter_turns.c */
/* The queue has been destroyed, and holds no turn. */
void gt_turns_remove_queue(struct gt_counter_turns *turns, struct gt_counted_queue *counted);

/* These add to the escort of the dispatch in hand. */
/* For every dispatch: keeps it behind another queue's turn. */
void gt_turns_yield(struct gt_counter_turns *turns, struct gt_traced_queue *queue);
/* For an ordered one that is not measured: shows when it ends, if marks have been asked for. */
void gt_turns_mark(struct gt_counter_turns *turns, struct gt_traced_queue *queue);
/* Returns just how many packets gt_turns_begin would now add, since room that is taken must be
 * filled. Below 0 if the end of some queue's work cannot be seen. */
int gt_turns_plan(struct gt_counter_turns *turns, const struct gt_counted_queue *counted);
void gt_turns_begin(struct gt_counter_turns *turns, struct gt_counted_queue *counted);

void gt_turns_ask_for_marks(struct gt_counter_turns *turns);
/* Whether some queue may now be standing still for the sake of the turn. */
bool gt_turns_stall(const struct gt_counter_turns *turns);
/* Whether no other queue can have run a kernel in the turn so far. */
bool gt_turns_undisturbed(const struct gt_counter_turns *turns);
void gt_turns_give_up(struct gt_counter_turns *turns);
void gt_turns_end(struct gt_counter_turns *turns);

/* counters.c */
extern const struct gt_hsa_escort_client gt_hsa_counters;
extern struct gt_counted_device {
    pthread_mutex_t lock;
    bool tried, ready;
    struct gt_counter_plan *plan;
    struct gt_counter_turns turns;
    struct gt_counter_rate rate;
    uint64_t started, collected; /* Reading n uses set n % GT_READINGS_IN_FLIGHT. */
    uint64_t polled_ns, stalled_ns;
    uint32_t failures;                           /* In a row: to get a turn, or to keep it. */
    bool never_alone, has_unseen, all_unordered; /* The obstacles that it has told of. */
} gt_counted_devices[GT_MAX_DEVICES];

/* counter_readings.c. The first two need the device's lock, and the rest are the client's. */
void gt_readings_count_failure(struct gt_counted_device *device, bool failed);
/* False if the process has kernels that the hook cannot see. */
bool gt_readings_can_be_true(struct gt_counted_device *device);
/* What is launched at GT_LEVEL_OFF is unseen, and may still run after the level has been raised. */
void gt_readings_watch_level(void);
bool gt_readings_poll(void);
void gt_readings_forget_queue(struct gt_traced_queue *queue);
void gt_readings_leave(void);
void gt_readings_detach(void);

static inline int64_t *gt_signal_value(uint64_t signal)
{
    return &gt_hsa_signal_at(signal)->value;
}

static inline bool gt_signal_is_up(uint64_t signal)
{
    return gt_load_acquire(gt_signal_value(signal)) != 0;
}

static inline void gt_signal_set(uint64_t signal, int64_t value)
{
    gt_store_release(gt_signal_value(signal), value);
}

#endif
