/*
 * A caller's descriptors. The number can be pointed elsewhere at any moment, so a handler takes
 * a copy first, then judges and uses the copy. Each function returns a descriptor or -errno.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "supervisor/tracee/thread.h"

/*
 * The very same open file. Where pidfd_getfd is refused, the first try gives -ERESTARTNOINTR:
 * a handler passes that on, having changed nothing, and is called again after the loan.
 */
int descriptor_borrow(struct thread *thread, int number);
/* A descriptor for the same object, good at least as an O_PATH one. AT_FDCWD is understood. */
int descriptor_pin(struct thread *thread, int number);
/* The length of its path as text, which is cheaper; -1 if it takes descriptor_pin() to tell. */
ssize_t descriptor_path(struct thread *thread, int number, char text[PATH_MAX]);
/* The same, for a call that needs an open file: an O_PATH descriptor is -EBADF. */
int descriptor_pin_open(struct thread *thread, int number);

/* The inode number of a socket, which names it for as long as it lives; 0 for anything else. */
ino_t descriptor_socket_inode(const struct thread *thread, int number);

struct descriptor_info {
    int flags;
    ino_t inode;
    uint64_t mount;
    pid_t pid; /* for a pidfd */
};

/* For one of the supervisor's. */
int descriptor_describe_own(int fd, struct descriptor_info *info);
/*
 * Whether a file of /proc/PID/fdinfo describes a descriptor that is really open, and on `object`.
 * O_PATH does not count, since opening one is not trapped; and the number may have been swapped.
 */
bool descriptor_is_open_on(int directory, const char *description, int object);
/* That descriptor's flags, if it is; else -EBADF. */
int descriptor_flags_on(int directory, const char *description, int object);
/* Whether the caller is below its limit of open files. */
bool descriptor_has_room(struct thread *thread);
