/* Puts a file's metadata back. */
#include "undo/state_apply.h"

#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/open.h"

bool state_lends_rights(const struct state *found, const struct state *wanted)
{
    static const char capability[] = "73656375726974792e6361706162696c697479="; /* security.* */
    bool potent = wanted->mode & (S_ISUID | S_ISGID) ||
                  (wanted->xattrs && strstr(wanted->xattrs, capability));

    return state_is(wanted, S_IFREG) &&
           (found->uid != wanted->uid || (potent && !state_same_access(found, wanted)));
}

/* Decodes the hex up to `end`, and steps over it. Returns the number of bytes, or -1. */
static ssize_t take_hex(const char **text, char end, char *out, size_t size)
{
    const char *stop = strchr(*text, end);
    size_t length;

    if (!stop || sodium_hex2bin((unsigned char *)out, size, *text, (size_t)(stop - *text), NULL,
                                &length, NULL) < 0)
        return -1;
    *text = stop + 1;
    return (ssize_t)length;
}

static int write_xattrs(const char *handle, const char *text, bool removing)
{
    AUTO_FREE char *value = must_resize(NULL, XATTR_SIZE_MAX, 1);
    int result = 0;

    while (text && *text) {
        char name[XATTR_NAME_MAX + 1] = "";
        ssize_t size = take_hex(&text, '=', name, XATTR_NAME_MAX) < 0
                           ? -1
                           : take_hex(&text, ',', value, XATTR_SIZE_MAX);

        if (size < 0)
            return -EBADMSG;
        /* An ACL among them can take away the right to set the next. */
        chmod(handle, S_IRWXU);
        if ((removing ? removexattr(handle, name)
                      : setxattr(handle, name, value, (size_t)size, 0)) < 0 &&
            errno != ENODATA)
            result = negative_errno();
    }
    return result;
}

/* In this order, since a new owner clears capabilities and set-id bits, and an ACL sets the mode.
 */
static int apply_access(int fd, const struct state *now, const struct state *wanted)
{
    struct handle handle = handle_of(fd);
    mode_t mode = wanted->mode & ALLPERMS;
    int result = 0;

    if (now->uid != wanted->uid || now->gid != wanted->gid)
        result = or_errno(fchownat(fd, "", (uid_t)wanted->uid, (gid_t)wanted->gid, AT_EMPTY_PATH));
    if (result < 0)
        mode &= ~(mode_t)(S_ISUID | S_ISGID); /* they would lend the wrong user's rights */

    int removed = write_xattrs(handle.path, now->xattrs, true);
    int written = write_xattrs(handle.path, wanted->xattrs, false);
    if (!state_is(wanted, S_IFLNK) && chmod(handle.path, mode) < 0)
        return negative_errno();
    return result < 0 ? result : removed < 0 ? removed : written;
}

int state_apply(int folder, const char *name, const struct state *wanted, bool times)
{
    const struct timespec stamps[2] = {{wanted->atime, wanted->atime_ns},
                                       {wanted->mtime, wanted->mtime_ns}};
    AUTO_CLOSE int fd = open_resolving(folder, name, O_PATH | O_NOFOLLOW, 0, 0);
    AUTO_STATE struct state now = {0};
    int result = fd < 0 ? fd : state_read(folder, name, &now);

    if (result < 0 || !state_same_type(&now, wanted))
        return result < 0 ? result : -ESTALE;
    if (!state_same_access(&now, wanted))
        result = apply_access(fd, &now, wanted);

    /* Only an owner may set times, and whoever else could write the file has no more to restore. */
    if (times && utimensat(AT_FDCWD, handle_of(fd).path, stamps, 0) < 0 && errno != EPERM)
        return negative_errno();
    return result;
}
