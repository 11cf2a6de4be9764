/* Which sockets a run may have, and what the calls on them have in common. */
#include "supervisor/calls/net/socket.h"

#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/mutex.h"
#include "supervisor/calls/net/udp.h"
#include "supervisor/tracee/descriptor.h"
#include "supervisor/tracee/memory.h"

static const char unjudged[] = "only unix, TCP and UDP sockets can be judged";

static pthread_mutex_t moves_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, socket) moving;

static bool is_judged(int domain, int type, int protocol)
{
    if (domain == AF_INET || domain == AF_INET6)
        return (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
               (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP));
    /* Routing sockets only list interfaces, as long as nobody has CAP_NET_ADMIN. */
    return domain == AF_UNIX || (domain == AF_NETLINK && protocol == NETLINK_ROUTE);
}

struct outcome handle_socket(struct call *call)
{
    int domain = call_int(call, ROLE_VALUE), protocol = call_int(call, ROLE_VALUE2);
    int type = call_int(call, ROLE_MODE) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
    bool is_udp = (domain == AF_INET || domain == AF_INET6) && type == SOCK_DGRAM;

    if (is_judged(domain, type, protocol))
        return is_udp && call->row->number == SYS_socket ? udp_create(call, domain)
                                                         : outcome_continue();
    /* Libraries try these on the off chance, for auditing, devices or a faster TCP. */
    call->inquiry.probing = domain == AF_NETLINK || protocol == IPPROTO_MPTCP;
    return outcome_of(call_refuse(call, EPERM, unjudged));
}

static int option_of(int fd, int name)
{
    int value;

    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) < 0
               ? negative_errno()
               : value;
}

int socket_take(struct call *call, struct socket *socket)
{
    socket->fd = descriptor_borrow(call->thread, call_int(call, ROLE_FD));
    if (socket->fd < 0)
        return socket->fd;

    struct stat status;
    socket->inode = fstat(socket->fd, &status) == 0 ? status.st_ino : 0;
    socket->domain = option_of(socket->fd, SO_DOMAIN);
    socket->type = option_of(socket->fd, SO_TYPE);
    return socket->domain < 0 ? socket->domain : 0;
}

bool socket_recall(struct call *call, struct connection *connection)
{
    return connections_exist() &&
           connection_recall(descriptor_socket_inode(call->thread, call_int(call, ROLE_FD)),
                             connection);
}

void socket_begin_move(struct socket *socket)
{
    HOLD(&moves_lock);

    if (!socket->is_moving)
        LIST_INSERT_HEAD(&moving, socket, link);
    socket->is_moving = true;
}

int socket_hold_still(const struct socket *socket, int (*act)(void *context), void *context)
{
    HOLD(&moves_lock);

    for (const struct socket *other = LIST_FIRST(&moving); other; other = LIST_NEXT(other, link))
        if (other->inode == socket->inode)
            return -EINVAL;
    return act(context);
}

void socket_close(struct socket *socket)
{
    if (socket->is_moving) {
        HOLD(&moves_lock);
        LIST_REMOVE(socket, link);
        socket->is_moving = false;
    }
    close_descriptor(&socket->fd);
}

bool socket_blocks(const struct socket *socket)
{
    return !(fcntl(socket->fd, F_GETFL) & O_NONBLOCK);
}

int socket_state(const struct socket *socket)
{
    uint8_t state = TCP_CLOSE; /* the first member of struct tcp_info */

    getsockopt(socket->fd, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof state});
    return state;
}

int socket_read_address(struct call *call, uint64_t pointer, int length, struct address *address)
{
    *address = (struct address){.length = (socklen_t)length};
    if (address->length > sizeof address->storage)
        return -EINVAL;

    return memory_read(call->thread, pointer, &address->storage, address->length);
}

int socket_write_address(struct call *call, const struct address *address, uint64_t pointer,
                         uint64_t length_pointer)
{
    int room, result = memory_read(call->thread, length_pointer, &room, sizeof room);

    if (result < 0 || room < 0)
        return result < 0 ? result : -EINVAL;
    result =
        memory_write(call->thread, pointer, &address->storage, MIN((size_t)room, address->length));
    return result < 0 ? result
                      : memory_write(call->thread, length_pointer, &address->length, sizeof room);
}

void socket_describe(struct call *call, const struct socket *socket,
                     const struct endpoint *endpoint)
{
    struct record *record = &call->inquiry.record;
    char text[INET6_ADDRSTRLEN];

    buffer_truncate(&call->name, 0);
    if (endpoint->type != ENDPOINT_ADDRESS) {
        endpoint_format(&call->name, endpoint);
        record->protocol = "unix";
    } else {
        address_format(&endpoint->address, text);
        buffer_add_text(&call->name, text);
        record->port = endpoint->port;
        record->protocol = socket->type == SOCK_STREAM ? "tcp" : "udp";
    }
    record->addr = call->name.data;
}

int socket_decode(struct call *call, const struct socket *socket, const struct address *address,
                  enum purpose purpose, struct endpoint *endpoint, char name[UNIX_NAME_SIZE])
{
    /* The run cannot make another kind of socket, but it can be handed one. */
    if (!is_judged(socket->domain, socket->type, option_of(socket->fd, SO_PROTOCOL)))
        return (int)call_refuse(call, EPERM, unjudged);

    int result = socket->domain == AF_NETLINK
                     ? ADDRESS_NONE
                     : address_decode(address, socket->domain, purpose, endpoint, name);
    if (result == ADDRESS_NAMED)
        socket_describe(call, socket, endpoint);
    if (result == ADDRESS_NONE)
        call->inquiry.record.op = NULL;
    return result;
}
