/* An ioctl that is not known to be harmless. */
#include <linux/major.h>
#include <sys/sysmacros.h>

#include "supervisor/calls/call.h"
#include "supervisor/calls/ioctls.h"
#include "supervisor/tracee/descriptor.h"

/* Not one that every run has: /dev/null and its like, or a terminal. */
static bool is_special_device(const struct stat *status)
{
    unsigned kind = major(status->st_rdev);

    if (!S_ISCHR(status->st_mode))
        return S_ISBLK(status->st_mode);
    return kind != MEM_MAJOR && kind != TTY_MAJOR && kind != TTYAUX_MAJOR &&
           kind != UNIX98_PTY_SLAVE_MAJOR;
}

/*
 * A driver's request cannot be performed for the caller, so it continues, and by then the
 * descriptor may be a file's. So a request that any known file system could take never does, and
 * the rest only for a run that has been allowed a device.
 */
struct outcome handle_unlisted_ioctl(struct call *call)
{
    uint32_t request = (uint32_t)call_int(call, ROLE_VALUE);
    AUTO_CLOSE int fd = descriptor_pin_open(call->thread, call_int(call, ROLE_FD));
    bool changes_files = ioctl_is_for_file_systems(request);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return outcome_of(fd < 0 ? fd : negative_errno());
    if (!changes_files && is_special_device(&status))
        return outcome_continue();

    buffer_format(&call->name, "ioctl %#x is not known to leave files as they are", request);
    /* Where the request means nothing, the kernel says ENOTTY, and programs try that freely. */
    changes_files &= S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    return outcome_of(call_refuse(call, changes_files ? EPERM : ENOTTY, call->name.data));
}
