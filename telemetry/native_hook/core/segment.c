/* Makes the segment's file. It is reserved, filled in and locked before it gets its name, so the
 * collector never sees half a segment, and no page can be missing when a launch touches it. */
#include "core/segment.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/directory.h"
#include "core/layout.h"
#include "core/producer.h"
#include "core/room.h"

GT_HOT struct gt_segment gt_segment;

static char id_in_hex[33];

const char *gt_segment_id(void)
{
    return id_in_hex;
}

static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ x >> 29;
}

static void choose_instance_id(uint8_t id[16])
{
    int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (source < 0 || read(source, id, 16) != 16) {
        /* A sandbox without devices. Addresses are randomised, and differ between the hooks. */
        uint64_t words[2] = {scramble(gt_now_ns() ^ (uint64_t)getpid() << 40),
                             scramble((uintptr_t)&gt_segment ^ getauxval(AT_RANDOM) << 16)};
        memcpy(id, words, 16);
    }
    if (source >= 0)
        close(source);
    /* The marks of a random UUID. */
    id[6] = 0x40 | (id[6] & 0x0f);
    id[8] = 0x80 | (id[8] & 0x3f);
}

/* The lock lasts as long as the mapping, so we keep no descriptor for the application to close
 * or for a child to inherit. */
static struct gt_header *reserve_and_map(int file, uint64_t size)
{
    if (flock(file, LOCK_EX | LOCK_NB) != 0 || fchmod(file, gt_segment_mode()) != 0)
        return NULL;
    /* An application's timer signals can interrupt a large reservation. */
    int error = EINTR;
    for (int tries = 0; tries < 100 && error == EINTR; tries++)
        error = posix_fallocate(file, 0, size);
    if (error) {
        errno = error;
        return NULL;
    }
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

static void fill_in(struct gt_header *header, uint64_t size, const struct gt_settings *settings)
{
    struct gt_layout layout = gt_plan_layout(size);
    header->magic = GT_MAGIC;
    header->abi_version = GT_ABI_VERSION;
    header->size = size;
    header->layout = layout;
    header->started_ns = header->heartbeat_ns = gt_now_ns();
    header->level = settings->level;
    gt_segment = (struct gt_segment){
        .header = header,
        .size = size,
        .layout = layout,
        .strings = gt_table_at(header, layout.strings),
        .devices = gt_table_at(header, layout.devices),
        .shortages = gt_table_at(header, layout.shortages),
        .ops = gt_table_at(header, layout.ops),
        .queues = gt_table_at(header, layout.queues),
        .counters = gt_table_at(header, layout.counters),
        .parents = gt_table_at(header, layout.parents),
    };
    if (size > GT_NOTE_BYTES) {
        gt_segment.ring = gt_ring_of(header);
        gt_tables_init();
        return;
    }
    char reason[400];
    snprintf(reason, sizeof reason,
             "not tracing: no room for a segment in %.200s; enlarge its filesystem, or set "
             "GPUTAP_DIR to another directory",
             settings->dir);
    gt_degrade(GT_STATE_ASIDE, reason);
}

/* In a program that has closed a standard stream, output must not land in the segment. */
static int create_above_standard_streams(int folder, const char *name)
{
    int file = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int moved = file >= 0 && file <= STDERR_FILENO ? fcntl(file, F_DUPFD_CLOEXEC, 3) : -1;
    if (moved < 0)
        return file;
    close(file);
    return moved;
}

/* Returns 0 or an errno. */
static int publish(int folder, uint64_t size, const struct gt_settings *settings,
                   const char *source)
{
    uint8_t id[16];
    choose_instance_id(id);
    char unfinished[40], name[40];
    for (int i = 0; i < 16; i++)
        snprintf(id_in_hex + 2 * i, 3, "%02x", id[i]);
    snprintf(unfinished, sizeof unfinished, "%s" GT_UNFINISHED_SUFFIX, id_in_hex);
    snprintf(name, sizeof name, "%s" GT_SEGMENT_SUFFIX, id_in_hex);

    int file = create_above_standard_streams(folder, unfinished);
    if (file < 0)
        return errno;
    struct gt_header *header = reserve_and_map(file, size);
    if (header) {
        fill_in(header, size, settings);
        memcpy(header->instance_id, id, sizeof id);
        gt_describe_process(header, source);
    }
    int error = header && renameat(folder, unfinished, folder, name) == 0 ? 0 : errno;
    close(file);
    if (error) {
        unlinkat(folder, unfinished, 0);
        if (header)
            munmap(header, size);
        gt_segment = (struct gt_segment){0};
    }
    return error;
}

bool gt_segment_create(const struct gt_settings *settings, const char *source)
{
    int folder = gt_open_user_folder(settings->dir), error = errno;
    if (folder >= 0) {
        uint64_t size = gt_allowed_size(settings->dir, settings->segment_bytes);
        error = size ? publish(folder, size, settings, source) : ENOSPC;
        /* Closing alone would leave the turn with a child that was forked meanwhile. */
        flock(folder, LOCK_UN);
        close(folder);
    }
    if (error)
        gt_warn("not tracing: cannot use %s (%s); set GPUTAP_DIR to a writable directory with room",
                settings->dir, strerror(error));
    return gt_segment.size > GT_NOTE_BYTES;
}

void gt_segment_detach(void)
{
    /* Only a hint: an earlier fork handler may have been given the address already. */
    void *memory = mmap(gt_segment.header, gt_segment.size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != gt_segment.header && memory != MAP_FAILED)
        munmap(memory, gt_segment.size);
}
