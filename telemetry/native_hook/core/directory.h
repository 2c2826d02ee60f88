/* The segment directory: this user's folder in it, and how much of its filesystem we may take. */
#ifndef GT_DIRECTORY_H
#define GT_DIRECTORY_H

#include <sys/types.h>

#include "base.h"

#define GT_SEGMENT_SUFFIX ".seg"
#define GT_UNFINISHED_SUFFIX ".new"
#define GT_SOCKET_SUFFIX ".call"

/* Returns a descriptor of this user's folder, or -1 with errno set. */
int gt_open_user_folder(const char *dir);

/* The mode of a segment in that folder. */
mode_t gt_segment_mode(void);

/* The same folder again, whatever the working directory has become; or -1. */
int gt_reopen_user_folder(void);

/* segment.c: the segment's name, less its suffix. */
const char *gt_segment_id(void);

/* The size of segment to make: `wanted` or less; GT_NOTE_BYTES or 0 when there is no room to
 * trace. Removes long-dead segments on the way. */
uint64_t gt_allowed_size(const char *dir, uint64_t wanted);

#endif
