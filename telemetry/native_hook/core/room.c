#include "core/room.h"

#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/directory.h"
#include "core/layout.h"
#include "core/settings.h"

/* How long a dead process's segment waits for a collector: as a rule, and when room is short. */
#define PATIENCE_NS (3600 * GT_SECOND)
#define SHORT_PATIENCE_NS (60 * GT_SECOND)

/* The default directory holds users' folders, those hold the private directories of `gputap run`,
 * and those hold users' folders again. */
#define MAX_DEPTH 3
#define MAX_ENTRIES 20000

static bool ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name), tail = strlen(suffix);
    return length > tail && strcmp(name + length - tail, suffix) == 0;
}

static bool is_abandoned(int file, const struct stat *status, uint64_t patience_ns)
{
    struct gt_header header = {0};
    if (pread(file, &header, sizeof header, 0) < 0 || (header.magic && header.magic != GT_MAGIC))
        return false;
    /* The file's time covers a process that died before its first heartbeat. A heartbeat from
     * before a reboot wraps round to a great age. */
    uint64_t file_age_ns = (uint64_t)(time(NULL) - status->st_mtime) * GT_SECOND;
    uint64_t age_ns = header.heartbeat_ns ? gt_now_ns() - header.heartbeat_ns : file_age_ns;
    return age_ns > patience_ns && flock(file, LOCK_SH | LOCK_NB) == 0;
}

/* Returns the bytes that the segment still takes. */
static uint64_t weigh_or_reclaim(int folder, const char *name, const struct stat *status,
                                 uint64_t patience_ns)
{
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool removed = file >= 0 && status->st_uid == geteuid() &&
                   is_abandoned(file, status, patience_ns) && unlinkat(folder, name, 0) == 0;
    if (file >= 0)
        close(file);
    return removed ? 0 : (uint64_t)status->st_blocks * 512;
}

/* A command that is killed before the hook has answered leaves its socket behind. */
static void reclaim_socket(int folder, const char *name)
{
    char segment[NAME_MAX + 1];
    int id_length = strlen(name) - strlen(GT_SOCKET_SUFFIX);
    snprintf(segment, sizeof segment, "%.*s" GT_SEGMENT_SUFFIX, id_length, name);
    if (faccessat(folder, segment, F_OK, 0) != 0 && errno == ENOENT)
        unlinkat(folder, name, 0);
}

/* The bytes of the segments that we can see below `folder`, which this closes. */
static uint64_t survey(int folder, int depth, uint64_t patience_ns, int *entries_left)
{
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing) {
        if (folder >= 0)
            close(folder);
        return 0;
    }
    uint64_t bytes = 0;
    for (struct dirent *entry; --*entries_left > 0 && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool is_segment =
            ends_with(name, GT_SEGMENT_SUFFIX) || ends_with(name, GT_UNFINISHED_SUFFIX);
        bool holds_segments =
            depth % 2 ? strncmp(name, "run-", 4) == 0 : name[strspn(name, "0123456789")] == '\0';
        struct stat status;
        if (holds_segments && depth < MAX_DEPTH)
            bytes += survey(openat(folder, name, GT_FOLDER_FLAGS | O_NOFOLLOW), depth + 1,
                            patience_ns, entries_left);
        else if (is_segment && depth % 2 &&
                 fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                 S_ISREG(status.st_mode))
            bytes += weigh_or_reclaim(folder, name, &status, patience_ns);
        else if (entry->d_type == DT_SOCK && depth % 2 && ends_with(name, GT_SOCKET_SUFFIX))
            reclaim_socket(folder, name);
    }
    closedir(listing);
    return bytes;
}

static bool is_on_filesystem_of(const struct stat *status, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == status->st_dev;
}

/* A volume mounted for segments alone. The number of a filesystem's root tells it from one folder
 * of a shared filesystem, mounted into a container. On tmpfs, 2 is only the first folder made. */
static bool is_own_filesystem(const char *dir)
{
    struct stat status;
    struct statfs filesystem;
    if (stat(dir, &status) != 0 || statfs(dir, &filesystem) != 0)
        return false;
    return status.st_ino <= (filesystem.f_type == TMPFS_MAGIC ? 1 : 2) &&
           !is_on_filesystem_of(&status, "/dev/shm") && !is_on_filesystem_of(&status, "/tmp");
}

static uint64_t room_left(const char *dir, uint64_t patience_ns)
{
    bool in_default = strncmp(dir, GT_DEFAULT_DIR "/", sizeof GT_DEFAULT_DIR) == 0;
    int entries_left = MAX_ENTRIES;
    uint64_t taken = survey(open(in_default ? GT_DEFAULT_DIR : dir, GT_FOLDER_FLAGS), 0,
                            patience_ns, &entries_left);
    struct statvfs filesystem;
    if (statvfs(dir, &filesystem) != 0 || filesystem.f_blocks == 0)
        return UINT64_MAX; /* It has no size; reserving the space will tell. */
    uint64_t free_bytes = (uint64_t)filesystem.f_bavail * filesystem.f_frsize;
    if (is_own_filesystem(dir) && !gt_among_many_users())
        return free_bytes;
    uint64_t share = (uint64_t)filesystem.f_blocks * filesystem.f_frsize / 8;
    return gt_min(share - gt_min(taken, share), free_bytes / 2);
}

uint64_t gt_allowed_size(const char *dir, uint64_t wanted)
{
    /* Growing a file past this limit raises a signal that would end the workload. */
    struct rlimit limit;
    uint64_t most = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;

    /* A quarter at most of what is left, so that all the ranks of a job fit in a small volume. */
    uint64_t room = room_left(dir, PATIENCE_NS);
    if (room / 4 < wanted)
        room = room_left(dir, SHORT_PATIENCE_NS);
    uint64_t size = gt_min(gt_min(wanted, most), gt_max(room / 4, GT_MIN_SEGMENT_BYTES));
    size -= size % GT_NOTE_BYTES;
    if (size >= GT_MIN_SEGMENT_BYTES && size + 8 * GT_NOTE_BYTES <= room)
        return size;
    return gt_min(room, most) >= GT_NOTE_BYTES ? GT_NOTE_BYTES : 0;
}
