#include "core/directory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/access.h"
#include "core/settings.h"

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
    int directory = open(dir, GT_FOLDER_FLAGS);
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
    int folder = openat(directory, name, GT_FOLDER_FLAGS | O_NOFOLLOW);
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

bool gt_among_many_users(void)
{
    return user_folder.among_many;
}

int gt_reopen_user_folder(void)
{
    int folder = user_folder.path ? open(user_folder.path, GT_FOLDER_FLAGS | O_NOFOLLOW) : -1;
    struct stat status;
    if (folder < 0 || (fstat(folder, &status) == 0 && status.st_uid == user_folder.owner))
        return folder;
    close(folder);
    return -1;
}
