/* sendto with an address, sendmsg and sendmmsg. */
#include <limits.h>
#include <signal.h>
#include <sys/param.h>

#include "base/memory.h"
#include "supervisor/calls/net/control.h"
#include "supervisor/calls/net/destination.h"
#include "supervisor/calls/net/spans.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/workers/wait.h"

enum {
    STREAM_PIECE = 256 << 10, /* a long send is copied and sent a piece at a time */
    LONGEST_DATAGRAM = 8 << 20,
};

struct message {
    struct call *call;
    struct socket *socket;
    int flags;
    struct address address;
    struct control control;
    struct spans spans;
    struct iovec piece;
};

#define AUTO_MESSAGE CLEANUP(message_clear)

static void message_clear(struct message *message)
{
    control_clear(&message->control);
    spans_clear(&message->spans);
}

static long transmit(struct message *message, int flags)
{
    const struct msghdr header = {
        .msg_name = message->address.length ? &message->address.any : NULL,
        .msg_namelen = message->address.length,
        .msg_iov = &message->piece,
        .msg_iovlen = 1,
        .msg_control = message->control.bytes,
        .msg_controllen = message->control.length,
    };

    return or_errno_long(sendmsg(message->socket->fd, &header, flags | MSG_NOSIGNAL));
}

static long transmit_waiting(void *context)
{
    struct message *message = context;

    return transmit(message, message->flags);
}

/* Most sends go through at once, so the receiver steps aside only when one does not. */
static long send_pieces(struct message *message, char *bytes, size_t room)
{
    bool blocks = !(message->flags & MSG_DONTWAIT) && socket_blocks(message->socket);
    bool waiting = blocks && message->flags & MSG_FASTOPEN;

    for (size_t sent = 0;; waiting = true) {
        message->piece = (struct iovec){bytes, MIN(room, message->spans.length - sent)};
        long result = spans_gather(message->call->thread, &message->spans, sent, bytes,
                                   message->piece.iov_len);

        if (result == 0)
            result = waiting && blocks ? wait_for(message->call->thread, transmit_waiting, message)
                                       : transmit(message, message->flags | MSG_DONTWAIT);
        if (result == -EAGAIN && blocks && !waiting)
            continue;
        if (result < 0)
            return sent ? (long)sent : result;

        /* A send that waited and still fell short has met a signal or its time limit. */
        sent += (size_t)result;
        if (sent == message->spans.length ||
            ((size_t)result < message->piece.iov_len && (waiting || !blocks)))
            return (long)sent;
        control_clear(&message->control);
        message->address.length = 0;
        message->flags &= ~MSG_FASTOPEN;
    }
}

static int permit(struct message *message)
{
    const struct socket *socket = message->socket;
    bool stream = socket->type == SOCK_STREAM || socket->type == SOCK_SEQPACKET;

    /* A connection has no use for an address, unless this is the send that makes it. */
    if (stream && socket_is_internet(socket) && !(message->flags & MSG_FASTOPEN))
        message->address.length = 0;
    if (message->address.length == 0 || (stream && socket->domain == AF_UNIX))
        return 0;

    struct destination destination;
    if (stream)
        socket_begin_move(message->socket);
    message->call->inquiry.record.op = stream ? "connect" : "send";
    int result = destination_permit(message->call, socket, &message->address,
                                    stream ? PURPOSE_CONNECT : PURPOSE_SEND, &destination);
    /* The kernel gets only an address that was judged, whatever the socket has become meanwhile. */
    if (socket_is_internet(socket) && !destination.peer.length)
        message->address.length = 0;
    /* Data in the first packet would leave before it could be looked at. Clients then connect. */
    return result == 0 && stream && destination.way != WAY_DIRECT ? -EOPNOTSUPP : result;
}

static long send_message(struct message *message)
{
    bool stream = message->socket->type == SOCK_STREAM;
    long result = permit(message);

    if (result < 0)
        return result;
    if (!stream && message->spans.length > LONGEST_DATAGRAM)
        return -EMSGSIZE;
    /* The pages would be the supervisor's. Callers must be ready for this error, and copy instead.
     */
    if (message->flags & MSG_ZEROCOPY)
        return -ENOBUFS;

    size_t room = stream ? MIN(message->spans.length, STREAM_PIECE) : message->spans.length;
    AUTO_FREE char *bytes = must_resize(NULL, room, 1);
    result = send_pieces(message, bytes, room);
    if (result == -EPIPE && stream && !(message->flags & MSG_NOSIGNAL))
        message->call->signal = SIGPIPE;
    return result;
}

struct outcome handle_sendto(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    AUTO_MESSAGE struct message message = {.call = call, .socket = &socket};
    int result = socket_take(call, &socket);

    if (result == 0)
        result = socket_read_address(call, call_word(call, ROLE_ARGS),
                                     call_int(call, ROLE_ARGS_SIZE), &message.address);
    if (result < 0)
        return outcome_of(result);
    message.flags = call_int(call, ROLE_FLAGS);
    spans_of_one(&message.spans, call_word(call, ROLE_DATA), call_word(call, ROLE_SIZE));
    return outcome_of(send_message(&message));
}

/* `*whole` says whether all of it went. */
static long send_described(struct call *call, struct socket *socket, uint64_t pointer, bool *whole)
{
    AUTO_MESSAGE struct message message = {.call = call, .socket = socket};
    struct msghdr header;
    long result = memory_read(call->thread, pointer, &header, sizeof header);

    if (result == 0 && header.msg_name)
        result = socket_read_address(
            call, (uintptr_t)header.msg_name,
            MIN((int)header.msg_namelen, (int)sizeof(struct sockaddr_storage)), &message.address);
    message.flags = call_int(call, ROLE_FLAGS);
    if (result == 0)
        result = spans_read(call->thread, &header, &message.spans);
    if (result == 0)
        result = control_read(call, (uintptr_t)header.msg_control, header.msg_controllen,
                              &message.control);
    if (result == 0)
        result = send_message(&message);
    *whole = result == (long)message.spans.length;
    return result;
}

struct outcome handle_sendmsg(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    int result = socket_take(call, &socket);
    bool whole;

    return outcome_of(
        result < 0 ? result : send_described(call, &socket, call_word(call, ROLE_ARGS), &whole));
}

struct outcome handle_sendmmsg(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    unsigned count = MIN((unsigned)call_word(call, ROLE_SIZE), IOV_MAX), sent = 0;
    long result = socket_take(call, &socket);

    for (bool whole = true; result == 0 && whole && sent < count; sent += result == 0) {
        uint64_t pointer = call_word(call, ROLE_ARGS) + sent * sizeof(struct mmsghdr);

        result = send_described(call, &socket, pointer, &whole);
        /* Each message has a destination, and so a record, of its own. */
        if (call_record(call, result) < 0)
            return outcome_of(-EIO);

        unsigned length = (unsigned)result;
        if (result >= 0)
            result = memory_write(call->thread, pointer + offsetof(struct mmsghdr, msg_len),
                                  &length, sizeof length);
    }
    return outcome_of(sent ? (long)sent : result);
}
