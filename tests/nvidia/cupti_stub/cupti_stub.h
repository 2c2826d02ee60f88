/* A stand-in for libcupti.so.13, which watches the stub driver.
 *
 * Like the real one, it makes a record when work is launched, fills in its times when the work has
 * ended, gives buffers back in order once all their records have them, and has one owner of
 * buffers, the latest. Its clock is the wall clock. What would crash a real program ends this one
 * with status 70.
 */
#ifndef CUPTI_STUB_H
#define CUPTI_STUB_H

#include <pthread.h>

#include "../stub/stub.h"
#include "cuda/cupti/abi.h"

#define EXPORT __attribute__((visibility("default")))

enum {
    INVALID_OPERATION = 7,
    MAX_LIMIT_REACHED = 12,
};

/* Longer than what the hook declares, as in a later release. */
union record {
    uint32_t kind;
    struct gt_cupti_kernel kernel;
    struct gt_cupti_copy copy;
    struct gt_cupti_peer_copy peer_copy;
    struct gt_cupti_fill fill;
    uint8_t bytes[232];
};

/* A record whose work has yet to end. It ends `before_end_ns` before its whole launch does. */
struct open_record {
    union record *record;
    struct buffer *buffer;
    uint64_t duration_ns, before_end_ns;
    struct open_record *next;
};

struct buffer {
    uint8_t *memory; /* NULL once it has been given back. */
    size_t bytes, filled, open;
    struct buffer *next;
};

/* cupti.c. These need the lock. */
extern pthread_mutex_t cupti_lock;
bool is_enabled(uint32_t kind);
/* NULL if it is dropped. */
union record *new_record(struct buffer **buffer);
void close_record(struct buffer *buffer);
uint64_t clock_offset_ns(void);

/* records.c */
extern const struct stub_observer recorder;
uint32_t id_of(const void *handle);

#endif
