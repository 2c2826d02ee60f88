#include "core/access.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "core/settings.h"

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

enum {
    ACL_OWNING_GROUP = 0x04,
    ACL_MASK = 0x10,
    ACL_OTHERS = 0x20
};

/* As Linux stores one. */
struct acl {
    uint32_t version;
    struct {
        uint16_t tag, rights;
        uint32_t id;
    } entries[32];
};

/* Under such an ACL, a mode's bits for the group open a file to those named, and not to the
 * user's own group, which many others may be in. */
static bool admits_only_the_named(int folder, const char *which)
{
    struct acl acl;
    ssize_t size = fgetxattr(folder, which, &acl, sizeof acl);
    bool has_mask = false;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *acl.entries; i++) {
        uint16_t tag = le16toh(acl.entries[i].tag);
        if ((tag == ACL_OWNING_GROUP || tag == ACL_OTHERS) && acl.entries[i].rights)
            return false;
        has_mask |= tag == ACL_MASK;
    }
    return has_mask;
}

bool gt_is_for_many_users(int directory)
{
    struct stat own, parent;
    return fstat(directory, &own) == 0 && own.st_mode & S_ISVTX &&
           fstatat(directory, "..", &parent, 0) == 0 && !(parent.st_mode & S_IWOTH) &&
           admits_only_the_named(directory, DEFAULT_ACL);
}

mode_t gt_folder_mode(int directory, int folder)
{
    /* The folder may be older than the directory's ACL. */
    if (gt_is_for_many_users(directory))
        return admits_only_the_named(folder, ACCESS_ACL) &&
                       admits_only_the_named(folder, DEFAULT_ACL)
                   ? 0770
                   : 0700;
    return gt_is_on("GPUTAP_PRIVATE") ? 0700 : 0777;
}
