/* A caller's descriptors. */
#include "supervisor/tracee/descriptor.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "base/kernel.h"
#include "supervisor/tracee/features.h"
#include "supervisor/tracee/rlimit.h"
#include "supervisor/tracee/status.h"

enum {
    MOST_TRIES = 100,
    USES_WORTH_KEEPING = 4,
};

static int explain(struct thread *thread, int result)
{
    if (result == -EPERM || result == -EACCES) {
        thread->unreadable = true;
        return -EACCES;
    }
    return result == -ENOENT ? -EBADF : result;
}

/* If not, take() goes by the first thread's table, which may be another or be gone. */
static bool takes_from_own_table(const struct thread *thread)
{
    return features.getfd && (features.thread_pidfd || thread->tid == thread->pid);
}

static int take(struct thread *thread, int number)
{
    if (thread->pidfd < 0) {
        int pidfd = or_errno((int)(features.thread_pidfd && thread->tid != thread->pid
                                       ? syscall(SYS_pidfd_open, thread->tid, PIDFD_THREAD)
                                       : syscall(SYS_pidfd_open, thread->pid, 0)));

        if (pidfd < 0)
            return pidfd;
        if (!thread_is_waiting(thread)) {
            close(pidfd);
            return -ESRCH;
        }
        thread->pidfd = pidfd;
    }
    return explain(thread, or_errno((int)syscall(SYS_pidfd_getfd, thread->pidfd, number, 0)));
}

static int take_loan(struct thread *thread, int number)
{
    for (size_t i = 0; i < thread->loan_count; i++) {
        int copy = thread->loans[i].copy;

        if (thread->loans[i].number != number)
            continue;
        if (copy == LOAN_WANTED)
            return -ERESTARTNOINTR;
        return copy < 0 ? copy : or_errno(fcntl(copy, F_DUPFD_CLOEXEC, 0));
    }
    thread->loans = array_grow(thread->loans, thread->loan_count, sizeof *thread->loans);
    thread->loans[thread->loan_count++] = (struct loan){number, LOAN_WANTED};
    return -ERESTARTNOINTR;
}

int descriptor_borrow(struct thread *thread, int number)
{
    AS_SUPERVISOR;

    if (number < 0)
        return -EBADF;
    return features.getfd ? take(thread, number) : take_loan(thread, number);
}

int descriptor_pin(struct thread *thread, int number)
{
    AS_SUPERVISOR;
    char path[32] = "cwd";

    if (number < 0 && number != AT_FDCWD)
        return -EBADF;
    if (number >= 0 && features.getfd && thread->tid == thread->pid)
        return take(thread, number);
    if (number >= 0)
        snprintf(path, sizeof path, "fd/%d", number);
    return explain(thread, or_errno(openat(thread->proc, path, O_PATH | O_CLOEXEC)));
}

/*
 * Half the cost of reading such a link is finding it, so one that keeps being read is kept open.
 * It stands for the number and not for a file: each read says where that number leads now.
 */
static ssize_t read_start(struct thread *thread, int number, char *text, size_t size)
{
    struct start_link *start = &thread->start;
    char link[32] = "cwd";

    if (start->number != number) {
        close_descriptor(&start->fd);
        *start = (struct start_link){number, .fd = -1};
    }
    if (start->fd >= 0)
        return readlinkat(start->fd, "", text, size);
    if (number != AT_FDCWD)
        snprintf(link, sizeof link, "fd/%d", number);
    if (++start->uses % USES_WORTH_KEEPING == 0)
        start->fd = openat(thread->proc, link, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return start->fd >= 0 ? readlinkat(start->fd, "", text, size)
                          : readlinkat(thread->proc, link, text, size);
}

ssize_t descriptor_path(struct thread *thread, int number, char text[PATH_MAX])
{
    ssize_t length = read_start(thread, number, text, PATH_MAX - 1);

    if (length <= 0 || length == PATH_MAX - 1 || text[0] != '/' || text[length - 1] == ')')
        return -1; /* " (deleted)" */
    text[length] = '\0';
    return length;
}

ino_t descriptor_socket_inode(const struct thread *thread, int number)
{
    AS_SUPERVISOR;
    struct stat status;
    char path[32];

    snprintf(path, sizeof path, "fd/%d", number);
    return fstatat(thread->proc, path, &status, 0) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino
                                                                                    : 0;
}

static int describe(int directory, const char *path, struct descriptor_info *info)
{
    AUTO_BUFFER struct buffer text = {0};
    int result = file_read(directory, path, &text);

    if (result < 0)
        return result;
    *info = (struct descriptor_info){
        .flags = (int)status_number(&text, "\nflags:", 8),
        .inode = status_number(&text, "\nino:", 10),
        .mount = status_number(&text, "\nmnt_id:", 10),
        .pid = (pid_t)status_number(&text, "\nPid:", 10),
    };
    return 0;
}

int descriptor_describe_own(int fd, struct descriptor_info *info)
{
    char path[48];

    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    return describe(AT_FDCWD, path, info);
}

int descriptor_flags_on(int directory, const char *description, int object)
{
    AS_SUPERVISOR;
    struct descriptor_info theirs, ours;
    bool is_open = describe(directory, description, &theirs) == 0 && !(theirs.flags & O_PATH) &&
                   descriptor_describe_own(object, &ours) == 0 && theirs.inode == ours.inode &&
                   theirs.mount == ours.mount;

    return is_open ? theirs.flags : -EBADF;
}

bool descriptor_is_open_on(int directory, const char *description, int object)
{
    return descriptor_flags_on(directory, description, object) >= 0;
}

static bool is_only_a_path(const struct thread *thread, const char *description)
{
    AS_SUPERVISOR;
    struct descriptor_info info;

    return describe(thread->proc, description, &info) < 0 || info.flags & O_PATH;
}

int descriptor_pin_open(struct thread *thread, int number)
{
    char path[32];

    /* Another thread can put a second file at the number between the two looks. */
    snprintf(path, sizeof path, "fdinfo/%d", number);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        AUTO_CLOSE int fd = number < 0 ? -EBADF : descriptor_pin(thread, number);

        if (fd < 0 || !(fcntl(fd, F_GETFL) & O_PATH) ||
            descriptor_is_open_on(thread->proc, path, fd))
            return take_descriptor(&fd);
        if (is_only_a_path(thread, path))
            break;
    }
    return -EBADF;
}

bool descriptor_has_room(struct thread *thread)
{
    AS_SUPERVISOR;
    rlim_t limit;

    if (rlimit_read(thread->tid, RLIMIT_NOFILE, &limit) < 0)
        return true;

    /* From the top, where a free number is likeliest. */
    for (rlim_t number = limit; number-- > 0;) {
        AUTO_CLOSE int taken = takes_from_own_table(thread) ? take(thread, (int)number)
                                                            : descriptor_pin(thread, (int)number);

        if (taken < 0)
            return true;
    }
    return false;
}
