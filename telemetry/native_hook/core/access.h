/* Who besides its user may open a segment. A collector with a user of its own has to. */
#ifndef GT_ACCESS_H
#define GT_ACCESS_H

#include <sys/types.h>

#include "base.h"

/* An administrator has set it up for many users and one collector: it is sticky, lies where no
 * user could have made it, and has a default ACL that lets in none but those whom it names. */
bool gt_is_for_many_users(int directory);

/* The mode that this user's folder should have. A segment's is the same, less the right to run. */
mode_t gt_folder_mode(int directory, int folder);

#endif
