/*
 * recvfrom, recvmsg and recvmmsg. Some resolvers drop a reply that does not come from the server
 * they asked, so on a socket that was diverted to a stub the call is performed, and the source put
 * right. Nothing is decided here, which is why every other socket's call can simply continue.
 */
#include <limits.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "supervisor/calls/net/destination.h"
#include "supervisor/calls/net/spans.h"
#include "supervisor/network/stub.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/workers/wait.h"

enum {
    LONGEST_DATAGRAM = 65535,
    LONGEST_CONTROL = 1024,
};

struct receipt {
    struct socket socket;
    int flags;
    struct spans spans;
    struct msghdr header;
    struct address source;
    char control[LONGEST_CONTROL];
};

#define AUTO_RECEIPT CLEANUP(receipt_clear)

static void receipt_clear(struct receipt *receipt)
{
    socket_close(&receipt->socket);
    spans_clear(&receipt->spans);
}

static long try_receive(void *context)
{
    struct receipt *receipt = context;

    return or_errno_long(recvmsg(receipt->socket.fd, &receipt->header, receipt->flags));
}

static long receive(struct call *call, const struct connection *connection, struct receipt *receipt,
                    size_t control_room)
{
    size_t room = MIN(receipt->spans.length, LONGEST_DATAGRAM);
    AUTO_FREE char *bytes = must_resize(NULL, room, 1);
    struct iovec piece = {bytes, room};
    long result = socket_take(call, &receipt->socket);

    /* Were it now a unix socket, the descriptors in its messages would land in the supervisor. */
    if (result < 0 || receipt->socket.inode != connection->inode ||
        !socket_is_internet(&receipt->socket))
        return result < 0 ? result : -EBADF;

    receipt->header = (struct msghdr){
        .msg_name = &receipt->source.any,
        .msg_namelen = sizeof receipt->source.storage,
        .msg_iov = &piece,
        .msg_iovlen = 1,
        .msg_control = receipt->control,
        .msg_controllen = MIN(control_room, LONGEST_CONTROL),
    };
    int flags = receipt->flags;

    receipt->flags |= MSG_DONTWAIT;
    result = try_receive(receipt);
    receipt->flags = flags;
    if (result == -EAGAIN && !(receipt->flags & MSG_DONTWAIT) && socket_blocks(&receipt->socket))
        result = wait_for(call->thread, try_receive, receipt);
    receipt->header.msg_iov = NULL;
    if (result < 0)
        return result;

    receipt->source.length = receipt->header.msg_namelen;
    stub_disguise(connection, &receipt->source);
    int failure = spans_scatter(call->thread, &receipt->spans, bytes, MIN((size_t)result, room));
    return failure < 0 ? failure : result;
}

static bool is_diverted(struct call *call, struct connection *connection)
{
    return socket_recall(call, connection) && connection->way == WAY_STUB && connection->datagram;
}

struct outcome handle_recvfrom(struct call *call)
{
    AUTO_CONNECTION struct connection connection = {0};
    AUTO_RECEIPT struct receipt receipt = {.socket.fd = -1, .flags = call_int(call, ROLE_FLAGS)};

    if (!is_diverted(call, &connection))
        return outcome_continue();
    spans_of_one(&receipt.spans, call_word(call, ROLE_DATA), call_word(call, ROLE_SIZE));

    long length = receive(call, &connection, &receipt, 0);
    int result = length < 0
                     ? 0
                     : socket_write_address(call, &receipt.source, call_word(call, ROLE_ARGS),
                                            call_word(call, ROLE_ARGS_SIZE));
    return outcome_of(result < 0 ? result : length);
}

/* `pointer` is that of the caller's struct msghdr. */
static long receive_described(struct call *call, const struct connection *connection,
                              uint64_t pointer, int flags)
{
    AUTO_RECEIPT struct receipt receipt = {.socket.fd = -1, .flags = flags};
    struct msghdr theirs;

    int result = memory_read(call->thread, pointer, &theirs, sizeof theirs);
    if (result == 0)
        result = spans_read(call->thread, &theirs, &receipt.spans);

    long length = result < 0 ? result : receive(call, connection, &receipt, theirs.msg_controllen);
    if (length < 0)
        return length;

    if (theirs.msg_name) {
        result = memory_write(call->thread, (uintptr_t)theirs.msg_name, &receipt.source.storage,
                              MIN(theirs.msg_namelen, receipt.source.length));
        theirs.msg_namelen = receipt.source.length;
    }
    theirs.msg_controllen = receipt.header.msg_controllen;
    theirs.msg_flags = receipt.header.msg_flags;
    if (result == 0)
        result = memory_write(call->thread, (uintptr_t)theirs.msg_control, receipt.control,
                              theirs.msg_controllen);
    if (result == 0)
        result = memory_write(call->thread, pointer, &theirs, sizeof theirs);
    return result < 0 ? result : length;
}

struct outcome handle_recvmsg(struct call *call)
{
    AUTO_CONNECTION struct connection connection = {0};

    if (!is_diverted(call, &connection))
        return outcome_continue();
    return outcome_of(receive_described(call, &connection, call_word(call, ROLE_ARGS),
                                        call_int(call, ROLE_FLAGS)));
}

/* When the timeout of recvmmsg ends, by clock_milliseconds(). */
static int64_t read_deadline(struct call *call)
{
    struct timespec timeout;

    if (!call_word(call, ROLE_DATA))
        return INT64_MAX;
    if (memory_read(call->thread, call_word(call, ROLE_DATA), &timeout, sizeof timeout) < 0)
        return -EFAULT;
    if (timeout.tv_sec < 0 || timeout.tv_nsec < 0 || timeout.tv_nsec >= 1000000000)
        return -EINVAL;
    return clock_milliseconds() + MIN(timeout.tv_sec, INT32_MAX) * 1000 + timeout.tv_nsec / 1000000;
}

/* As in the kernel, the timeout is looked at only after each datagram. */
struct outcome handle_recvmmsg(struct call *call)
{
    AUTO_CONNECTION struct connection connection = {0};
    unsigned count = MIN((unsigned)call_word(call, ROLE_SIZE), IOV_MAX), received = 0;
    int flags = call_int(call, ROLE_FLAGS);

    if (!is_diverted(call, &connection))
        return outcome_continue();

    int64_t deadline = read_deadline(call);
    long result = MIN(deadline, 0);
    while (result == 0 && received < count && (!received || clock_milliseconds() < deadline)) {
        uint64_t pointer = call_word(call, ROLE_ARGS) + received * sizeof(struct mmsghdr);
        int hurry = received && flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0;

        result = receive_described(call, &connection, pointer, (flags & ~MSG_WAITFORONE) | hurry);

        unsigned length = (unsigned)result;
        if (result >= 0)
            result = memory_write(call->thread, pointer + offsetof(struct mmsghdr, msg_len),
                                  &length, sizeof length);
        received += result == 0;
    }
    return outcome_of(received ? (long)received : result);
}
