/* How much of the segment directory's filesystem we may take. */
#ifndef GT_ROOM_H
#define GT_ROOM_H

#include "base.h"

/* The size of segment to make: `wanted` or less; GT_NOTE_BYTES or 0 when there is no room to
 * trace. Removes long-dead segments on the way. */
uint64_t gt_allowed_size(const char *dir, uint64_t wanted);

#endif
