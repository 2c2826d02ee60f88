/* The segment directory, and this user's folder in it. */
#ifndef GT_DIRECTORY_H
#define GT_DIRECTORY_H

#include <fcntl.h>
#include <sys/types.h>

#include "base.h"

#define GT_SEGMENT_SUFFIX ".seg"
#define GT_UNFINISHED_SUFFIX ".new"
#define GT_SOCKET_SUFFIX ".call"

#define GT_FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Returns a descriptor of this user's folder, or -1 with errno set. */
int gt_open_user_folder(const char *dir);

/* The mode of a segment in that folder. */
mode_t gt_segment_mode(void);

/* Whether the directory of that folder is set up for many users. */
bool gt_among_many_users(void);

/* The same folder again, whatever the working directory has become; or -1. */
int gt_reopen_user_folder(void);

/* segment.c: the segment's name, less its suffix. */
const char *gt_segment_id(void);

#endif
