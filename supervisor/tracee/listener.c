/* The seccomp listener: the run's one source of trapped calls. */
#include "supervisor/tracee/listener.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/array.h"
#include "base/kernel.h"

static int listener = -1;
static atomic_bool wakes_nearby;

/* These requests take an interruptible lock, and stopping the supervisor interrupts them. */
static int request(unsigned long what, void *argument)
{
    int result;

    do
        result = or_errno(ioctl(listener, what, argument));
    while (result == -EINTR);
    return result;
}

void listener_wake_nearby(bool nearby)
{
    /* Only a matter of speed, so a kernel without it is fine. */
    int result = ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                       nearby ? SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP : 0UL);

    wakes_nearby = nearby && result == 0;
}

bool listener_wakes_nearby(void)
{
    return wakes_nearby;
}

/*
 * A filter or a security module around sysgate gives one answer to a request, whatever its
 * argument. The kernel tells a missing argument from one that is merely wrong.
 */
static int check_requests(struct error *error)
{
    static const struct {
        unsigned long number;
        const char *name;
    } requests[] = {
        {SECCOMP_IOCTL_NOTIF_RECV, "RECV"},
        {SECCOMP_IOCTL_NOTIF_SEND, "SEND"},
        {SECCOMP_IOCTL_NOTIF_ID_VALID, "ID_VALID"},
        {SECCOMP_IOCTL_NOTIF_ADDFD, "ADDFD"},
    };

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct seccomp_notif wrong;

        memset(&wrong, 0xff, sizeof wrong);
        int result = or_errno(ioctl(listener, requests[i].number, NULL));
        if (result != -EFAULT || (result = request(requests[i].number, &wrong)) == -EFAULT)
            return error_set(error, EPERM,
                             "the ioctl SECCOMP_IOCTL_NOTIF_%s is refused here (%s), so no call "
                             "could be judged; allow it in the container's seccomp profile or the "
                             "security module's policy",
                             requests[i].name, strerror(-result));
    }
    return 0;
}

int listener_adopt(int fd, struct error *error)
{
    listener = fd;
    listener_wake_nearby(true);
    if (check_requests(error) < 0)
        return -EPERM;

    /* The flags are checked before the descriptor. */
    int result = listener_inject(0, -1, 0, false, true);
    return result == -EBADF
               ? 0
               : error_system(
                     error, result,
                     "this kernel cannot open a file for another process, as Linux 5.14 can");
}

bool listener_receive(struct seccomp_notif *notification)
{
    for (;;) {
        *notification = (struct seccomp_notif){0};
        if (request(SECCOMP_IOCTL_NOTIF_RECV, notification) == 0)
            return true;

        struct pollfd state = {.fd = listener};
        if (poll(&state, 1, 0) > 0 && state.revents & (POLLHUP | POLLNVAL))
            return false;
    }
}

bool listener_is_waiting(uint64_t id)
{
    return request(SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

int listener_return(uint64_t id, long result)
{
    struct seccomp_notif_resp response = {
        .id = id,
        .val = result < 0 ? 0 : result,
        .error = result < 0 ? (int)result : 0,
    };

    return request(SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int listener_continue(uint64_t id)
{
    struct seccomp_notif_resp response = {.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

    return request(SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int listener_inject(uint64_t id, int fd, int number, bool close_on_exec, bool and_return)
{
    struct seccomp_notif_addfd addition = {
        .id = id,
        .flags =
            (and_return ? SECCOMP_ADDFD_FLAG_SEND : 0) | (number ? SECCOMP_ADDFD_FLAG_SETFD : 0),
        .newfd = (uint32_t)number,
        .srcfd = (uint32_t)fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    int result = request(SECCOMP_IOCTL_NOTIF_ADDFD, &addition);

    /* The number is past the caller's limit. */
    if (number && (result == -EBADF || result == -EMFILE)) {
        addition.flags &= ~(uint32_t)SECCOMP_ADDFD_FLAG_SETFD;
        addition.newfd = 0;
        result = request(SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
    }
    return result == -ESRCH ? -ENOENT : result;
}
