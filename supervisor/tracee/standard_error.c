/*
 * Writes to the standard error of a process of the run. The process chooses what that is, so it
 * gets only a write that it could have made itself, to a kind of file that does not care who
 * writes.
 */
#include "supervisor/tracee/standard_error.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/lend.h"
#include "supervisor/tracee/tree.h"

static bool is_own_standard_error(const struct stat *file)
{
    struct stat own;

    return fstat(STDERR_FILENO, &own) == 0 && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino;
}

/* The kernel's own files, such as those of /proc, take a write as a command, and have no blocks. */
static bool is_plain_file(int fd, const struct stat *file)
{
    struct statfs system;

    return S_ISREG(file->st_mode) && fstatfs(fd, &system) == 0 &&
           (system.f_blocks || system.f_type == TMPFS_MAGIC);
}

static bool is_terminal(const struct stat *file)
{
    return S_ISCHR(file->st_mode) && major(file->st_rdev) == UNIX98_PTY_SLAVE_MAJOR;
}

/* A server could take sysgate's credentials for the sender's; one end of a pair has no server. */
static bool is_half_of_pair(int fd)
{
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;

    return getpeername(fd, (struct sockaddr *)&peer, &size) == 0 && peer.ss_family == AF_UNIX &&
           size == sizeof peer.ss_family;
}

static int write_once(int fd, const struct buffer *text)
{
    return write(fd, text->data, text->length) < 0 ? negative_errno() : 0;
}

/* A description of our own can be kept from blocking, and the process does not notice. */
static int write_reopened(int fd, const struct buffer *text)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    AUTO_CLOSE int own =
        or_errno(open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    return own < 0 ? own : write_once(own, text);
}

/* `flags` are those of the process's descriptor. Without `is_shared`, `fd` only leads to its file.
 */
static int write_to(int fd, int flags, bool is_shared, const struct buffer *text)
{
    struct stat file;

    if (flags < 0 || flags & O_PATH || (flags & O_ACCMODE) == O_RDONLY ||
        (flags & O_ACCMODE) == O_ACCMODE || fstat(fd, &file) < 0)
        return -EBADF;
    if (is_own_standard_error(&file))
        return -EEXIST;
    if (S_ISFIFO(file.st_mode) || is_terminal(&file))
        return write_reopened(fd, text);
    if (is_plain_file(fd, &file))
        return is_shared          ? write_once(fd, text)
               : flags & O_APPEND ? write_reopened(fd, text)
                                  : -EREMOTE;
    if (S_ISSOCK(file.st_mode) && !is_shared)
        return -EREMOTE;
    if (!is_half_of_pair(fd))
        return -EBADF;
    return send(fd, text->data, text->length, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? negative_errno()
                                                                               : 0;
}

int standard_error_write(pid_t pid, const struct label *label, const struct buffer *text)
{
    AS_SUPERVISOR;
    const struct label *found;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d", pid);

    /* Either handle goes dead with its process, so what is checked after opening it stays true. */
    AUTO_CLOSE int process = features.getfd ? (int)syscall(SYS_pidfd_open, pid, 0)
                                            : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process < 0 || tree_contains(pid) != 1 || label_read(pid, &found) < 0 || found != label)
        return -ESRCH;

    AUTO_CLOSE int fd = features.getfd ? (int)syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0)
                                       : openat(process, "fd/2", O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -EBADF;
    return write_to(
        fd, features.getfd ? fcntl(fd, F_GETFL) : descriptor_flags_on(process, "fdinfo/2", fd),
        features.getfd, text);
}

int standard_error_write_lent(struct trace *trace, const struct buffer *text)
{
    AS_SUPERVISOR;
    AUTO_CLOSE int fd = lend_take(trace, STDERR_FILENO);

    return fd < 0 ? fd : write_to(fd, fcntl(fd, F_GETFL), true, text);
}
