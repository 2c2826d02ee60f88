/* The append-only tables: strings, devices and ops. */
#include <stdio.h>
#include <string.h>

#include "core/map.h"
#include "core/producer.h"
#include "core/segment.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t strings_used, device_count, op_count;
static struct gt_map strings_by_hash, devices_by_uuid, ops_by_key;

#define HASH_SUFFIX_BYTES 17
/* An op of each kind, and of each direction for copies. */
#define LAST_RESORTS (3 + GT_HOST_TO_HOST)

static uint64_t hash(const char *text, size_t length)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        value = (value ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
    return value;
}

/* Returns 0 unless the string is there already or fits below `limit`. */
static uint64_t intern(const char *text, size_t length, uint32_t limit)
{
    if (!text || length == 0)
        return 0;
    /* An overlong one ends with the hash of the whole, and so stays distinct. */
    size_t stored = gt_min(length, GT_MAX_STRING_BYTES);
    size_t kept = stored < length ? stored - HASH_SUFFIX_BYTES : length;
    uint64_t whole = hash(text, length), key = whole | 1, string;
    for (; (string = (uintptr_t)gt_map_get(&strings_by_hash, key)); key += 2) {
        if ((uint32_t)string == stored && !memcmp(gt_segment.strings + (string >> 32), text, kept))
            return string;
    }

    string = (uint64_t)strings_used << 32 | stored;
    if (strings_used + stored > limit || !gt_map_put(&strings_by_hash, key, (void *)string))
        return 0;
    char suffix[HASH_SUFFIX_BYTES + 1];
    snprintf(suffix, sizeof suffix, "#%016llx", (unsigned long long)whole);
    memcpy(mempcpy(gt_segment.strings + strings_used, text, kept), suffix, stored - kept);
    strings_used += stored;
    return string;
}

uint64_t gt_string(const char *text, size_t length)
{
    pthread_mutex_lock(&lock);
    uint64_t string = intern(text, length, gt_segment.layout.strings.capacity);
    pthread_mutex_unlock(&lock);
    return string;
}

uint32_t gt_device(const char *uuid, const char *model)
{
    uint64_t uuid_string = gt_string(uuid, strlen(uuid));
    uint64_t model_string = model ? gt_string(model, strlen(model)) : 0;
    pthread_mutex_lock(&lock);
    uint32_t index = (uintptr_t)gt_map_get(&devices_by_uuid, uuid_string);
    if (index == GT_HOST && device_count < gt_segment.layout.devices.capacity &&
        gt_map_put(&devices_by_uuid, uuid_string, (void *)(uintptr_t)device_count)) {
        index = device_count++;
        gt_segment.devices[index].uuid = uuid_string;
        gt_segment.devices[index].model = model_string;
        gt_store_release(&gt_segment.header->device_count, device_count);
    }
    pthread_mutex_unlock(&lock);
    return index;
}

/* Every fixed field in one word. A name is known by its offset, which has 28 bits at most. */
static uint64_t key_of(const struct gt_op *op)
{
    uint64_t name = op->name ? (op->name >> 32) + 1 : 0;
    return name << 32 | op->device << 24 | op->stratum << 16 | op->flags << 8 | op->direction << 4 |
           op->kind;
}

static struct gt_op *find_or_add(const struct gt_op *wanted, uint32_t limit)
{
    struct gt_op *op = gt_map_get(&ops_by_key, key_of(wanted));
    if (op || op_count >= limit)
        return op;
    op = &gt_segment.ops[op_count];
    *op = *wanted;
    if (!gt_map_put(&ops_by_key, key_of(wanted), op))
        return NULL;
    gt_store_release(&op_count, op_count + 1);
    gt_store_release(&gt_segment.header->op_count, op_count);
    return op;
}

/* The last eighth of the ops is kept for the nameless ones that stand in for the rest. */
static struct gt_op *op_or_stand_in(struct gt_op wanted)
{
    uint32_t capacity = gt_segment.layout.ops.capacity;
    bool is_nameless = wanted.kind < GT_OP_COPY && !wanted.name;
    struct gt_op *op = is_nameless ? NULL : find_or_add(&wanted, capacity - capacity / 8);
    if (op)
        return op;
    wanted.name = wanted.stratum = 0;
    if ((op = find_or_add(&wanted, capacity)))
        return op;
    /* The host's were made first. */
    for (op = gt_segment.ops; op < gt_segment.ops + LAST_RESORTS - 1; op++) {
        if (op->kind == wanted.kind && op->direction == wanted.direction)
            break;
    }
    return op;
}

struct gt_op *gt_named_op(enum gt_op_kind kind, uint32_t device, uint8_t flags, uint8_t stratum,
                          const char *name, size_t length)
{
    /* Names leave room for a late device or reason. */
    uint32_t capacity = gt_segment.layout.strings.capacity;
    pthread_mutex_lock(&lock);
    struct gt_op *op = op_or_stand_in((struct gt_op){
        .name = intern(name, length, capacity - 8192),
        .kind = kind,
        .flags = flags,
        .stratum = stratum,
        .device = device,
    });
    pthread_mutex_unlock(&lock);
    return op;
}

static struct gt_op *sized_op(enum gt_op_kind kind, uint32_t device, uint8_t flags,
                              uint8_t direction, uint64_t bytes)
{
    /* One stratum up to 64 KiB, where latency sets the time, and then one for each doubling. */
    struct gt_op wanted = {
        .kind = kind,
        .flags = flags,
        .direction = direction,
        .stratum = 63 - __builtin_clzll(bytes >> 15 | 1),
        .device = device,
    };
    struct gt_op *op = gt_map_get(&ops_by_key, key_of(&wanted));
    if (gt_likely(op))
        return op;
    pthread_mutex_lock(&lock);
    op = op_or_stand_in(wanted);
    gt_map_put(&ops_by_key, key_of(&wanted), op);
    pthread_mutex_unlock(&lock);
    return op;
}

struct gt_op *gt_copy_op(uint32_t device, uint8_t flags, enum gt_direction direction,
                         uint64_t bytes)
{
    return sized_op(GT_OP_COPY, device, flags, direction, bytes);
}

struct gt_op *gt_fill_op(uint32_t device, uint8_t flags, uint64_t bytes)
{
    return sized_op(GT_OP_FILL, device, flags, 0, bytes);
}

const char *gt_op_name(const struct gt_op *op, size_t *length)
{
    uint64_t name = op->name, offset = gt_min(name >> 32, gt_segment.layout.strings.capacity);
    *length = gt_min((uint32_t)name, gt_segment.layout.strings.capacity - offset);
    return gt_segment.strings + offset;
}

uint32_t gt_op_count(void)
{
    return gt_load_acquire(&op_count);
}

void gt_tables_init(void)
{
    struct gt_op *ops = gt_segment.ops;
    ops[op_count++].kind = GT_OP_KERNEL;
    ops[op_count++].kind = GT_OP_GRAPH;
    for (int direction = GT_HOST_TO_DEVICE; direction <= GT_HOST_TO_HOST; direction++)
        ops[op_count++] = (struct gt_op){.kind = GT_OP_COPY, .direction = direction};
    ops[op_count++].kind = GT_OP_FILL;
    gt_segment.header->op_count = op_count;
    gt_segment.header->device_count = device_count = 1;
    gt_segment.header->queue_count = 1;
}
