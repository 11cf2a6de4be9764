/* A copy of a file or a symlink that is to take its place. */
#include "supervisor/calls/file/replica.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <sys/random.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/self_protection.h"
#include "supervisor/resolve/resolved_path.h"
#include "undo/store/content.h"

/* The copy is about to be changed, so it gets no privileges, here or by its mode. */
static void copy_attributes(int from, int to)
{
    AUTO_FREE char *names = NULL;
    AUTO_FREE char *value = NULL;
    ssize_t length = flistxattr(from, NULL, 0);

    if (length <= 0)
        return;
    names = must_allocate((size_t)length + 1, 1);
    value = must_allocate(XATTR_SIZE_MAX, 1);
    length = flistxattr(from, names, (size_t)length);
    FOR_EACH_STRING_IN(name, names, length) {
        ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);

        if (size >= 0 && !text_equal(name, "security.capability"))
            fsetxattr(to, name, value, (size_t)size, 0);
    }
}

static int copy_file(struct replica *replica, int original, const struct stat *status)
{
    AUTO_CLOSE int from = reopen(original, O_RDONLY, 0);

    replica->file = from < 0 ? from
                             : open_resolving(replica->folder, replica->name,
                                              O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR, 0);
    int64_t size = replica->file < 0 ? replica->file : content_save(from, replica->file);
    if (size < 0)
        return (int)size;

    replica->has_same_owner = fchown(replica->file, status->st_uid, status->st_gid) == 0;
    copy_attributes(from, replica->file);
    if (fchmod(replica->file, status->st_mode & ACCESSPERMS) < 0 ||
        futimens(replica->file, (struct timespec[]){status->st_atim, status->st_mtim}) < 0)
        return negative_errno();

    /* A program cannot be run while it is open for writing. */
    AUTO_CLOSE int written = take_descriptor(&replica->file);
    replica->file = reopen(written, O_PATH, 0);
    return replica->file < 0 ? replica->file : 0;
}

static int copy_symlink(struct replica *replica, int original, const struct stat *status)
{
    char target[PATH_MAX + 1] = "";

    if (readlinkat(original, "", target, PATH_MAX) < 0 ||
        symlinkat(target, replica->folder, replica->name) < 0)
        return negative_errno();
    replica->has_same_owner = fchownat(replica->folder, replica->name, status->st_uid,
                                       status->st_gid, AT_SYMLINK_NOFOLLOW) == 0;
    return or_errno(utimensat(replica->folder, replica->name,
                              (struct timespec[]){status->st_atim, status->st_mtim},
                              AT_SYMLINK_NOFOLLOW));
}

int replica_make(struct replica *replica, int original, int folder)
{
    struct stat status;
    uint64_t random;

    if (fstat(original, &status) < 0 || getrandom(&random, sizeof random, 0) < 0)
        return negative_errno();
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return -EOPNOTSUPP;
    replica->folder = folder;
    snprintf(replica->name, sizeof replica->name, SPARE_NAME_PREFIX "%016" PRIx64, random);
    return S_ISREG(status.st_mode) ? copy_file(replica, original, &status)
                                   : copy_symlink(replica, original, &status);
}

int replica_install(struct replica *replica, const char *name)
{
    if (renameat(replica->folder, replica->name, replica->folder, name) < 0)
        return negative_errno();
    replica->name[0] = '\0';
    return 0;
}

void replica_discard(struct replica *replica)
{
    if (replica->name[0])
        unlinkat(replica->folder, replica->name, 0);
    close_descriptor(&replica->file);
}
