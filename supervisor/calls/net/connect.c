/* connect, and the calls by which a program learns how one went. */
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/time.h>

#include "base/clock.h"
#include "supervisor/calls/net/destination.h"
#include "supervisor/network/relay.h"
#include "supervisor/ssh/agent.h"
#include "supervisor/tracee/memory.h"
#include "supervisor/workers/wait.h"

enum {
    LOOK_AGAIN_MICROSECONDS = 10000
};

struct attempt {
    int fd;
    const struct address *address;
};

static long try_connect(void *context)
{
    const struct attempt *attempt = context;

    return or_errno(connect(attempt->fd, &attempt->address->any, attempt->address->length));
}

static bool is_under_way(int state)
{
    return state == TCP_SYN_SENT || state == TCP_SYN_RECV;
}

/* The record tells how the connection went, whatever the call itself returns. */
static void note_outcome(struct call *call, long outcome)
{
    call->inquiry.record.connected = stated(outcome == 0);
    call->inquiry.record.error = (int)-outcome;
    call->inquiry.outcome_known = true;
}

static long connect_directly(struct call *call, const struct socket *socket,
                             const struct address *address, const struct destination *destination)
{
    struct attempt attempt = {socket->fd, address};
    bool waits =
        socket->type != SOCK_DGRAM && socket->domain != AF_NETLINK && socket_blocks(socket);
    long result = waits ? wait_for(call->thread, try_connect, &attempt) : try_connect(&attempt);

    if (!socket_is_internet(socket) || result == -EALREADY || result == -EISCONN)
        return result;
    connection_forget(socket->inode);
    if (destination->way != WAY_DIRECT &&
        (result == 0 || result == -EINPROGRESS || result == -ERESTARTSYS))
        destination_introduce(call, socket, destination);
    if (destination->way != WAY_DIRECT || socket->type != SOCK_STREAM || !destination->peer.length)
        return result;
    if (result != -EINPROGRESS && result != -ERESTARTSYS) {
        note_outcome(call, result);
        return result;
    }

    /* Reading the error would take it from the program, so that waits until the program asks. */
    int state = socket_state(socket);
    if (state == TCP_CLOSE || is_under_way(state)) {
        struct connection connection = destination_connection(call, socket, destination);
        connection_remember(&connection);
    }
    if (!is_under_way(state))
        note_outcome(call, state == TCP_CLOSE ? result : 0);
    return result;
}

static struct timeval time_limit_of(const struct socket *socket)
{
    struct timeval limit = {0};

    getsockopt(socket->fd, SOL_SOCKET, SO_SNDTIMEO, &limit, &(socklen_t){sizeof limit});
    return limit;
}

static long wait_until_writable(void *context)
{
    const struct socket *socket = context;
    struct timeval limit = time_limit_of(socket);
    struct timespec timeout;

    TIMEVAL_TO_TIMESPEC(&limit, &timeout);
    return or_errno(ppoll(&(struct pollfd){socket->fd, POLLOUT, 0}, 1,
                          limit.tv_sec || limit.tv_usec ? &timeout : NULL, NULL));
}

struct vigil {
    ino_t inode;
    int64_t deadline;
};

static bool is_concluded(ino_t inode)
{
    AUTO_CONNECTION struct connection connection = {0};

    return !connection_recall(inode, &connection) || connection.joined || connection.failure;
}

static long wait_until_concluded(void *context)
{
    const struct vigil *vigil = context;

    while (!is_concluded(vigil->inode)) {
        if (clock_milliseconds() >= vigil->deadline)
            return -EINPROGRESS;
        if (usleep(LOOK_AGAIN_MICROSECONDS) < 0)
            return negative_errno();
    }
    return 0;
}

/* Hundreds of threads may be connecting at once, so each lets go of its descriptors meanwhile. */
static long wait_empty_handed(struct call *call, struct socket *socket)
{
    struct timeval limit = time_limit_of(socket);
    struct vigil vigil = {socket->inode, INT64_MAX};

    if (timerisset(&limit))
        vigil.deadline = clock_milliseconds() + limit.tv_sec * 1000 + limit.tv_usec / 1000;
    socket_close(socket);
    thread_drop_loans(call->thread);
    close_descriptor(&call->thread->pidfd);

    long result = wait_for(call->thread, wait_until_concluded, &vigil);
    if (result == 0)
        result = socket_take(call, socket);
    if (result == 0)
        socket_begin_move(socket);
    return result == 0 && socket->inode != vigil.inode ? -EBADF : result;
}

/* 1 once the relay has joined the socket or failed it; 0 if its time limit passes first. */
static long wait_for_relay(struct call *call, struct socket *socket)
{
    if (!is_under_way(socket_state(socket)) || !socket_blocks(socket))
        return 1;

    long result =
        relays_are_crowded() && !is_concluded(socket->inode) ? wait_empty_handed(call, socket) : 0;
    return result < 0 ? result : wait_for(call->thread, wait_until_writable, socket);
}

/* The socket's own error only says that the relay woke it. The program is told the real one, once.
 */
static int take_failure(const struct socket *socket, const struct connection *connection)
{
    int own;

    getsockopt(socket->fd, SOL_SOCKET, SO_ERROR, &own, &(socklen_t){sizeof own});
    connection_forget(socket->inode);
    return connection->failure;
}

/* What a further connect, or the rest of a blocking one, gives for a relayed socket. */
static long follow_relay(struct call *call, struct socket *socket)
{
    AUTO_CONNECTION struct connection connection = {0};
    long ready = wait_for_relay(call, socket);

    if (ready <= 0)
        return ready < 0 ? ready : -EINPROGRESS;
    if (!connection_recall(socket->inode, &connection))
        return -ECONNABORTED;
    if (connection.failure)
        return take_failure(socket, &connection);
    /* Made and already reset: natively connect succeeds, and the next call fails. */
    return socket_state(socket) == TCP_CLOSE ? 0 : relay_connect_again(&connection, socket->fd);
}

static long connect_by_relay(struct call *call, struct socket *socket,
                             const struct address *address, const struct destination *destination)
{
    struct connection connection = destination_connection(call, socket, destination);
    int state = socket_state(socket);

    if (state != TCP_CLOSE)
        return is_under_way(state) ? -EALREADY : -EISCONN;

    long result =
        relay_start(call->inquiry.gate, &connection, socket->fd, address, destination->check);
    if (result != -EINPROGRESS || connection.joined || connection.failure)
        note_outcome(call, result != -EINPROGRESS ? result : connection.failure);
    /* Now, since the relay may have records of its own to write while the call waits. */
    if (call_record(call, result) < 0)
        return -EIO;
    return result == -EINPROGRESS && socket_blocks(socket) ? follow_relay(call, socket) : result;
}

static bool is_being_relayed(const struct socket *socket, const struct address *address)
{
    AUTO_CONNECTION struct connection connection = {0};

    return connections_exist() && address->any.sa_family != AF_UNSPEC &&
           connection_recall(socket->inode, &connection) && connection.way == WAY_RELAY &&
           (connection.failure || socket_state(socket) != TCP_CLOSE);
}

static bool is_for_ssh_agent(const struct ssh_agent *agent, const struct socket *socket,
                             const struct address *address)
{
    return agent && socket->domain == AF_UNIX && address->any.sa_family == AF_UNIX &&
           strncmp(address->local.sun_path, agent->path, sizeof address->local.sun_path) == 0;
}

static int connect_to_ssh_agent(struct call *call, const struct socket *socket)
{
    struct ssh_agent *agent = call->inquiry.gate->ssh_agent;

    socket_describe(call, socket, &(struct endpoint){ENDPOINT_UNIX, .name = agent->path});
    return ssh_agent_connect(agent, &call->inquiry, socket->fd);
}

struct outcome handle_connect(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    struct destination destination = {0};
    struct address address = {0};
    int result = socket_take(call, &socket);

    if (result == 0)
        result = socket_read_address(call, call_word(call, ROLE_ARGS),
                                     call_int(call, ROLE_ARGS_SIZE), &address);
    if (result == 0)
        socket_begin_move(&socket);
    if (result == 0 && is_being_relayed(&socket, &address)) {
        call->inquiry.record.op = NULL;
        return outcome_of(follow_relay(call, &socket));
    }
    if (result == 0 && is_for_ssh_agent(call->inquiry.gate->ssh_agent, &socket, &address))
        return outcome_of(connect_to_ssh_agent(call, &socket));
    if (result == 0)
        result = destination_permit(call, &socket, &address, PURPOSE_CONNECT, &destination);
    if (result < 0)
        return outcome_of(result);
    return outcome_of(destination.way == WAY_RELAY
                          ? connect_by_relay(call, &socket, &address, &destination)
                          : connect_directly(call, &socket, &address, &destination));
}

/* getpeername and getsockname, which would otherwise show loopback for a diverted socket. */
static struct outcome give_address(struct call *call, bool own)
{
    AUTO_CONNECTION struct connection connection = {0};
    AUTO_SOCKET struct socket socket = {.fd = -1};
    struct address address = {.length = sizeof address.storage};

    if (!socket_recall(call, &connection))
        return outcome_continue();
    if (own && connection.way == WAY_ALIAS)
        return outcome_of(socket_write_address(call, &connection.peer, call_word(call, ROLE_ARGS),
                                               call_word(call, ROLE_ARGS_SIZE)));
    if (connection.way == WAY_DIRECT || connection.way == WAY_ALIAS ||
        (own && IN6_IS_ADDR_UNSPECIFIED(&connection.source)))
        return outcome_continue();

    int result = socket_take(call, &socket);
    if (result == 0)
        result = or_errno(own ? getsockname(socket.fd, &address.any, &address.length)
                              : getpeername(socket.fd, &address.any, &address.length));
    if (result < 0)
        return outcome_of(result);

    struct endpoint real = address_endpoint(own ? &address : &connection.peer);
    address = address_encode(socket.domain, own ? &connection.source : &real.address, real.port);
    return outcome_of(socket_write_address(call, &address, call_word(call, ROLE_ARGS),
                                           call_word(call, ROLE_ARGS_SIZE)));
}

struct outcome handle_peer_name(struct call *call)
{
    return give_address(call, false);
}

struct outcome handle_own_name(struct call *call)
{
    return give_address(call, true);
}

static int report_direct(struct call *call, const struct socket *socket,
                         const struct connection *connection)
{
    struct connection_record logged;
    int failure = 0;

    if (is_under_way(socket_state(socket)))
        return 0;
    getsockopt(socket->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    connection_forget(socket->inode);

    bool made = failure == ECONNRESET || failure == EPIPE ||
                (!failure && socket_state(socket) != TCP_CLOSE);
    connection_record_begin(&logged, call->inquiry.gate, connection, "connect");
    gate_grant(&logged.inquiry, connection->rule);
    logged.inquiry.record.connected = stated(made);
    connection_record_end(&logged, made ? 0 : -failure);
    return failure;
}

struct outcome handle_socket_error(struct call *call)
{
    AUTO_CONNECTION struct connection connection = {0};
    AUTO_SOCKET struct socket socket = {.fd = -1};
    uint64_t size_address = call_word(call, ROLE_SIZE);
    int size = 0;

    if (!socket_recall(call, &connection) || (connection.way != WAY_DIRECT && !connection.failure))
        return outcome_continue();

    int result = socket_take(call, &socket);
    if (result == 0)
        result = memory_read(call->thread, size_address, &size, sizeof size);
    if (result < 0 || size < 0)
        return outcome_of(result < 0 ? result : -EINVAL);

    int failure = connection.way == WAY_DIRECT ? report_direct(call, &socket, &connection)
                                               : -take_failure(&socket, &connection);
    size = MIN(size, (int)sizeof failure);
    result = memory_write(call->thread, call_word(call, ROLE_DATA), &failure, (size_t)size);
    return outcome_of(result < 0 ? result
                                 : memory_write(call->thread, size_address, &size, sizeof size));
}
