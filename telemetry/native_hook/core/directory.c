#include "core/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/access.h"
#include "core/layout.h"
#include "core/settings.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* How long a dead process's segment waits for a collector: as a rule, and when room is short. */
#define PATIENCE_NS (3600 * GT_SECOND)
#define SHORT_PATIENCE_NS (60 * GT_SECOND)

/* The default directory holds users' folders, those hold the private directories of `gputap run`,
 * and those hold users' folders again. */
#define MAX_DEPTH 3
#define MAX_ENTRIES 20000

/* Folders are named by numbers, and from here on those are no user's. */
#define FIRST_SPARE_NUMBER UINT64_C(5000000000)

static struct {
    char *path;
    uid_t owner;
    mode_t mode;
    bool among_many;
} user_folder;

static int open_directory(const char *dir)
{
    /* Only the default is made here: any other that is missing is a volume that is not mounted,
     * or a slip of the keyboard. */
    bool made = strcmp(dir, GT_DEFAULT_DIR) == 0 && mkdir(dir, 0700) == 0;
    int directory = open(dir, FOLDER_FLAGS);
    if (made && directory >= 0)
        fchmod(directory, 01777);
    return directory;
}

/* Ten processes of one job start together, and each must see the others' sizes. A holder that is
 * stopped must not hold up the workload, hence the bound. */
static void take_turn(int folder)
{
    for (int tries = 0; tries < 100 && flock(folder, LOCK_EX | LOCK_NB) != 0; tries++)
        gt_sleep_ns(2 * GT_MILLISECOND);
}

static void remember_folder(const char *dir, const char *name)
{
    char *absolute = realpath(dir, NULL);
    if (!absolute || asprintf(&user_folder.path, "%s/%s", absolute, name) < 0)
        user_folder.path = NULL;
    user_folder.owner = geteuid();
    free(absolute);
}

static int open_own(int directory, const char *name)
{
    if (mkdirat(directory, name, 0700) != 0 && errno != EEXIST)
        return -1;
    int folder = openat(directory, name, FOLDER_FLAGS | O_NOFOLLOW);
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == geteuid()))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

int gt_open_user_folder(const char *dir)
{
    int directory = open_directory(dir);
    if (directory < 0)
        return -1;
    user_folder.among_many = gt_is_for_many_users(directory);
    char name[24];
    snprintf(name, sizeof name, "%u", geteuid());
    int folder = open_own(directory, name);
    if (folder < 0 && user_folder.among_many) {
        /* Another user has taken the name. They cannot foresee this one. */
        snprintf(name, sizeof name, "%" PRIu64,
                 FIRST_SPARE_NUMBER + gt_now_ns() % FIRST_SPARE_NUMBER);
        folder = open_own(directory, name);
    }
    int error = errno;
    if (folder >= 0) {
        user_folder.mode = gt_folder_mode(directory, folder);
        if (user_folder.mode != 0700)
            fchmod(folder, user_folder.mode);
        remember_folder(dir, name);
        take_turn(folder);
    }
    close(directory);
    errno = error;
    return folder;
}

mode_t gt_segment_mode(void)
{
    return user_folder.mode & 0666;
}

int gt_reopen_user_folder(void)
{
    int folder = user_folder.path ? open(user_folder.path, FOLDER_FLAGS | O_NOFOLLOW) : -1;
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == user_folder.owner))
        return folder;
    close(folder);
    return -1;
}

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
            bytes += survey(openat(folder, name, FOLDER_FLAGS | O_NOFOLLOW), depth + 1, patience_ns,
                            entries_left);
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
    uint64_t taken = survey(open(in_default ? GT_DEFAULT_DIR : dir, FOLDER_FLAGS), 0, patience_ns,
                            &entries_left);
    struct statvfs filesystem;
    if (statvfs(dir, &filesystem) != 0 || filesystem.f_blocks == 0)
        return UINT64_MAX; /* It has no size; reserving the space will tell. */
    uint64_t free_bytes = (uint64_t)filesystem.f_bavail * filesystem.f_frsize;
    if (is_own_filesystem(dir) && !user_folder.among_many)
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
