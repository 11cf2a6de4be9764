/* Getting a caller's descriptor where pidfd_getfd is refused. */
#include "supervisor/tracee/lend.h"

#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/mutex.h"
#include "supervisor/tracee/memory.h"

enum {
    MOST_STRAYS = 4096
};

/* A whole message in one piece, so that it can be copied to the caller's stack. */
struct lending_message {
    struct msghdr header;
    struct iovec span;
    uint64_t label;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static pthread_mutex_t channel_lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2] = {-1, -1};
static int channel = -1;

int lend_open(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();
    channel = (int)MIN(limit.rlim_cur - 1, HIGHEST_CHANNEL);
    while (channel > STDERR_FILENO && fcntl(channel, F_GETFD) >= 0)
        channel--;
    return channel > STDERR_FILENO ? 0 : -EMFILE;
}

int lend_channel(void)
{
    return channel;
}

int lend_install(void)
{
    return dup2(ends[1], channel) < 0 ? negative_errno() : 0;
}

/* Fills in a parcel that will be used at `address`. */
static void pack(struct lending_message *parcel, uintptr_t address, uint64_t label, int fd)
{
    // NOLINTBEGIN(performance-no-int-to-ptr)
    memset(parcel, 0, sizeof *parcel);
    parcel->label = label;
    parcel->span.iov_base = (void *)(address + offsetof(struct lending_message, label));
    parcel->span.iov_len = sizeof label;
    parcel->header.msg_iov = (void *)(address + offsetof(struct lending_message, span));
    parcel->header.msg_iovlen = 1;
    parcel->header.msg_control = (void *)(address + offsetof(struct lending_message, control));
    parcel->header.msg_controllen = CMSG_LEN(sizeof fd);
    // NOLINTEND(performance-no-int-to-ptr)

    struct cmsghdr rights = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(parcel->control, &rights, sizeof rights);
    memcpy(parcel->control + CMSG_LEN(0), &fd, sizeof fd);
}

/* The program can send on the channel too, so whatever lacks the label is thrown away. */
static int unpack(uint64_t label)
{
    for (int strays = 0; strays < MOST_STRAYS; strays++) {
        struct lending_message parcel;
        AUTO_CLOSE int fd = -1;

        pack(&parcel, (uintptr_t)&parcel, ~label, -1);
        if (recvmsg(ends[0], &parcel.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
            break;
        if (parcel.header.msg_controllen >= CMSG_LEN(sizeof fd))
            memcpy(&fd, parcel.control + CMSG_LEN(0), sizeof fd);
        if (fd >= 0 && parcel.label == label)
            return take_descriptor(&fd);
    }
    return -EIO;
}

int lend_send(int fd, uint64_t password)
{
    struct lending_message parcel;

    pack(&parcel, (uintptr_t)&parcel, 0, fd);
    return syscall(SYS_sendmsg, channel, &parcel.header, 0, 0, 0, password) < 0 ? negative_errno()
                                                                                : 0;
}

int lend_receive(void)
{
    return unpack(0);
}

int lend_take(struct trace *trace, int number)
{
    HOLD(&channel_lock);
    struct thread *thread = trace->thread;
    uint64_t address =
        (registers_free_stack(&trace->registers) - sizeof(struct lending_message)) & ~15UL;
    const uint64_t arguments[6] = {(uint64_t)channel, address, MSG_DONTWAIT | MSG_NOSIGNAL};
    struct lending_message parcel;
    long result;

    pack(&parcel, address, thread->id, number);
    result = memory_write_stopped(thread, address, &parcel, sizeof parcel);
    if (result == 0)
        result = trace_call(trace, SYS_sendmsg, arguments);

    int copy = unpack(thread->id);
    return copy < 0 && result == -EBADF ? -EBADF : copy;
}

void lend_collect(struct trace *trace)
{
    struct thread *thread = trace->thread;

    for (size_t i = 0; trace->thread && i < thread->loan_count; i++)
        if (thread->loans[i].copy == LOAN_WANTED)
            thread->loans[i].copy = lend_take(trace, thread->loans[i].number);
}
