/* Whether a file has a writer, found by asking for a read lease, which is granted only if not. */
#include "base/writers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/open.h"

/* These refuse a lease for the server's reasons, in the same words as for a writer. */
static bool is_remote(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 &&
           (system.f_type == NFS_SUPER_MAGIC || system.f_type == CIFS_SUPER_MAGIC ||
            system.f_type == SMB2_SUPER_MAGIC);
}

/* The mode is changed only if the file has no name, by which anybody would notice. */
static int open_to_read(int pin)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
    struct handle handle = handle_of(pin);
    struct stat status;
    int fd = or_errno(open(handle.path, flags));

    if (fd == -EACCES && fstat(pin, &status) == 0 && status.st_nlink == 0 &&
        chmod(handle.path, status.st_mode | S_IRUSR) == 0) {
        fd = or_errno(open(handle.path, flags));
        chmod(handle.path, status.st_mode);
    }
    return fd;
}

/* A lease is for the owner. Root stands in for that, since a container may lack CAP_LEASE. */
static int take_lease(int fd)
{
    struct stat status;
    int result = or_errno(fcntl(fd, F_SETLEASE, F_RDLCK));

    if (result != -EACCES || fstat(fd, &status) < 0)
        return result;

    uid_t own = (uid_t)setfsuid(status.st_uid);
    result = or_errno(fcntl(fd, F_SETLEASE, F_RDLCK));
    setfsuid(own);
    return result;
}

/* Takes `opened`, which is open for reading or is an error. */
static enum writers find_by(int opened)
{
    AUTO_CLOSE int fd = opened;

    /* An open that meets the lease raises a signal here, so it is one that does no harm. */
    if (fd < 0 || fcntl(fd, F_SETSIG, SIGCHLD) < 0)
        return WRITERS_UNKNOWN;

    int result = take_lease(fd);
    if (result < 0)
        return result == -EAGAIN && !is_remote(fd) ? WRITERS_SOME : WRITERS_UNKNOWN;
    /* Not left to the close, since a child that is being forked may have the descriptor too. */
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return WRITERS_NONE;
}

enum writers writers_find(int pin)
{
    return find_by(open_to_read(pin));
}

enum writers writers_find_at(int folder, const char *name)
{
    return find_by(
        open_resolving(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY, 0, 0));
}
