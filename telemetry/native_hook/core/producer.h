/* The producer: what a hook calls to report its process's work. It knows no vendor.
 *
 * Every function is thread-safe and leaves errno alone. None but those of the first section may
 * be called unless gt_active().
 *
 * A launch goes like this, and only its timed branch reads a clock or writes a record:
 *
 *     uint32_t weight = gt_sample(op);
 *     ...the runtime's own call, between timers if weight > 0...
 *     uint64_t position = gt_count(op, queue, bytes);
 *
 * A weight above 0 is a promise, to be settled exactly once: by gt_complete, gt_abandon or
 * gt_withdraw. The collector counts those still open at exit as unfinished.
 */
#ifndef GT_PRODUCER_H
#define GT_PRODUCER_H

#include <pthread.h>

#include "base.h"
#include "ring_abi.h"

/* The process. */

/* Makes the segment, at the first use of a GPU; later calls only repeat the answer. Returns false
 * if the process is to run untraced, having warned unless that was asked for. `sample_cost_ns` is
 * what timing one launch costs the workload, and sets the sample rate. */
bool gt_start(const char *source, uint32_t sample_cost_ns);

extern uint32_t gt_current_level;

/* False before gt_start has succeeded, and in a forked child. */
static inline bool gt_active(void)
{
    return gt_load_acquire(&gt_current_level) != 0;
}

/* Whether launches and waits are to be counted: active, and not at GT_LEVEL_OFF. Memory and
 * queues are reported whenever gt_active(), so that their totals are right after a change. */
static inline bool gt_counting(void)
{
    return gt_load_acquire(&gt_current_level) > GT_LEVEL_OFF;
}

/* As gt_active(), but also false in a child made without fork handlers. For exit handlers. */
bool gt_owns_segment(void);

/* Whether the user accepts the lasting cost of the vendor's profiling library: the process started
 * at GT_LEVEL_FULL, or the change in force says so. */
bool gt_profiler_allowed(void);

/* Prints a line to standard error, the first time only. */
void gt_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Starts a thread that takes none of the application's signals. `name` has 15 bytes at most. */
bool gt_spawn(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* As pthread_atfork, but returns whether it worked, which it never does on musl. */
bool gt_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* For pthread_mutex_timedlock, where a lock's holder may be stuck or may be this very thread. */
struct timespec gt_a_second_from_now(void);

/* Records what the hook cannot see and why, for `status` and the summary, and warns. */
void gt_degrade(enum gt_state state, const char *reason);

/* Gives `status` and the summary a sentence, in place of the slot's last; NULL for none. Each
 * distinct one takes room for good. */
void gt_note(enum gt_note slot, const char *text);

/* Has the heartbeat's thread call `answer` whenever gt_control's `call_request` changes. It must
 * not block. */
void gt_on_call_request(void (*answer)(void));

/* Has the heartbeat's thread call `notice` after each change of level. It must not block. */
void gt_on_level_change(void (*notice)(void));

/* Devices and ops. These take a lock, so keep what they return: it stays valid for good. */

/* Returns the device's index, the same for the same `uuid`; GT_HOST if the table is full. */
uint32_t gt_device(const char *uuid, const char *model);

/* A kernel or graph. Equal arguments give the same op. Never NULL: with no name, or once the
 * tables are full, it is the device's nameless op of that kind. Entries are few, so ask at the
 * first launch rather than when code is loaded. */
struct gt_op *gt_named_op(enum gt_op_kind kind, uint32_t device, uint8_t flags, uint8_t stratum,
                          const char *name, size_t length);

/* The op for copies of about this size. Takes no lock after its first use. Never NULL. */
struct gt_op *gt_copy_op(uint32_t device, uint8_t flags, enum gt_direction direction,
                         uint64_t bytes);

/* Likewise for fills. */
struct gt_op *gt_fill_op(uint32_t device, uint8_t flags, uint64_t bytes);

/* Its place in the segment's table, below GT_MAX_OPS. */
uint32_t gt_op_number(const struct gt_op *op);
struct gt_op *gt_numbered_op(uint32_t number);

/* Not terminated, and empty for an op that has none. An overlong one differs in its last bytes. */
const char *gt_op_name(const struct gt_op *op, size_t *length);

/* Hardware counters. Adds one launch's reading to `kernel`'s total of that name, or counts it as
 * lost if there is no room. Takes a lock. */
void gt_counter_read(struct gt_op *kernel, const char *name, uint64_t value);

/* Counts an event as lost, where gt_abandon does not apply. */
void gt_lose(enum gt_loss cause);

/* Queues. */

/* Never NULL: when the table is full the queue is counted, but its progress is not followed. */
struct gt_queue *gt_queue_open(uint32_t device);
/* `queue` may be handed out again at once. */
void gt_queue_close(struct gt_queue *queue, uint32_t device);

/* The position of the last launch counted. */
static inline uint64_t gt_queue_position(const struct gt_queue *queue)
{
    return gt_load(&queue->submitted);
}

/* Everything up to `position` has ended. */
static inline void gt_queue_reached(struct gt_queue *queue, uint64_t position)
{
    gt_raise(&queue->finished, position);
}

/* Since when a launch is known to have been unfinished; 0 if none is. */
static inline void gt_queue_waiting_since(struct gt_queue *queue, uint64_t dispatch_ns)
{
    gt_store(&queue->oldest_ns, dispatch_ns);
}

/* The oldest unfinished launch is of one of these ops, by gt_op_number. */
void gt_queue_suspect(struct gt_queue *queue, const uint32_t *ops, uint32_t count);

/* Launches. No lock, allocation or system call. */

/* Returns 0 if this launch is not to be timed, and otherwise its weight. */
uint32_t gt_sample(struct gt_op *op);
/* Corrects gt_start's figure by what one sample did cost, for a hook that can tell. */
void gt_sampler_charge(uint64_t spent_ns);

/* Makes as many promises, each of weight 1, for a hook that has its times from elsewhere. */
static inline void gt_promise(struct gt_op *op, uint64_t launches)
{
    gt_add(&op->promised, launches);
}

/* The application's spans. A parent is the number of a sampled one, or 0; it goes in the record. */

extern uint32_t gt_publisher_count;

/* Whether anything in the process publishes its threads' spans. */
static inline bool gt_linking(void)
{
    return gt_unlikely(gt_load(&gt_publisher_count));
}

uint32_t gt_find_parent(void);

/* This thread's, which must be the one that the application launched on. */
static inline uint32_t gt_current_parent(void)
{
    return gt_linking() ? gt_find_parent() : 0;
}

struct gt_choice {
    uint32_t weight, parent;
};

struct gt_choice gt_choose_under(struct gt_op *op, uint32_t parent);

/* gt_sample, for a launch on the application's own thread. */
static inline struct gt_choice gt_choose(struct gt_op *op)
{
    if (gt_unlikely(gt_linking()))
        return gt_choose_under(op, gt_find_parent());
    return (struct gt_choice){gt_sample(op), 0};
}

/* For a launch that gt_choose was not asked about and that is timed: returns its record's parent.
 */
uint32_t gt_adopt(uint32_t parent);

/* Counts a launch that the runtime accepted, and returns its position in `queue`, from 1.
 * `queue` is NULL for work that has none. */
uint64_t gt_count(struct gt_op *op, struct gt_queue *queue, uint64_t bytes);

/* The same, but cheaper, for a queue that is counted on by one thread at a time. */
uint64_t gt_count_in_turn(struct gt_op *op, struct gt_queue *queue, uint64_t bytes);

/* Counts the nodes of one GT_OP_IN_GRAPH op that a graph launch runs. */
static inline void gt_count_nodes(struct gt_op *op, uint64_t nodes, uint64_t bytes)
{
    if (bytes)
        gt_add(&op->bytes, bytes);
    gt_add_release(&op->launches, nodes);
}

/* Writes a timed launch's record. The record's type, device and op are filled in here. */
void gt_complete(struct gt_op *op, struct gt_record *record);
/* The launch ran, but its time is lost. */
void gt_abandon(struct gt_op *op, enum gt_loss cause);
/* The launch is not timed after all, and nothing is lost: it failed, or cannot be timed safely. */
void gt_withdraw(struct gt_op *op);

/* The host has just waited this long for the device. */
void gt_waited(uint32_t device, uint64_t duration_ns);

/* Memory. `begin_ns` is when the runtime's call began. */

struct gt_allocation {
    uint64_t address; /* Or the handle, with GT_MEMORY_HANDLE. */
    uint64_t bytes;
    uint64_t owner; /* What frees it by ending, such as a context; 0 for nothing. */
    uint32_t device;
    uint32_t flags;
    enum gt_memory_kind kind;
    uint64_t free_bytes; /* With GT_OUT_OF_MEMORY: what the whole device has left; 0 if unknown. */
};

/* How much memory the whole device has. */
void gt_memory_capacity(uint32_t device, uint64_t bytes);

void gt_memory_allocated(const struct gt_allocation *allocation, enum gt_outcome outcome,
                         uint64_t begin_ns);

/* Reports a call that changes no total: GT_RECORD_ACCESS, GT_RECORD_MAP or GT_RECORD_UNMAP. */
void gt_memory_report(enum gt_record_type type, const struct gt_allocation *memory,
                      enum gt_outcome outcome, uint64_t begin_ns);

/* A free takes two steps, since another thread may be given the address as soon as the runtime
 * has it back: claim before the runtime's call, and settle after it. `flags` says whether the
 * address is GT_MEMORY_HANDLE or GT_MEMORY_REGISTERED. An address that is not known gives NULL,
 * which gt_memory_settle accepts. */
struct gt_claim *gt_memory_claim(uint64_t address, uint32_t flags);
void gt_memory_settle(struct gt_claim *claim, bool freed, uint64_t begin_ns);

/* Counts all of `owner`'s live allocations as freed. */
void gt_memory_release_owner(uint64_t owner);

#endif
