/* The socket options that bear on what a socket receives: joining a group, and packet filters. */
#include <linux/filter.h>
#include <sys/param.h>

#include "base/memory.h"
#include "supervisor/calls/net/socket.h"
#include "supervisor/network/senders.h"
#include "supervisor/tracee/memory.h"

/* Each form of request starts as one of these. */
union membership {
    struct ip_mreq ipv4;
    struct ipv6_mreq ipv6;
    struct group_req any;
    struct group_source_req longest;
};

static int set_option(const struct call *call, const struct socket *socket, const void *value,
                      size_t length)
{
    return or_errno(setsockopt(socket->fd, call_int(call, ROLE_VALUE), call_int(call, ROLE_NAME),
                               value, (socklen_t)length));
}

/* The level says which family the kernel reads, whatever the request claims to be. */
static struct address group_of(const struct call *call, const union membership *request)
{
    int option = call_int(call, ROLE_NAME);
    bool ipv4 = call_int(call, ROLE_VALUE) == IPPROTO_IP;
    struct address group = {.length = ipv4 ? sizeof group.v4 : sizeof group.v6};

    if (option == MCAST_JOIN_GROUP || option == MCAST_JOIN_SOURCE_GROUP)
        group.storage = request->any.gr_group;
    else if (ipv4)
        group.v4.sin_addr = request->ipv4.imr_multiaddr;
    else
        group.v6.sin6_addr = request->ipv6.ipv6mr_multiaddr;
    group.any.sa_family = ipv4 ? AF_INET : AF_INET6;
    return group;
}

/* A join is announced on the network and brings in what others send, so it is judged as listening.
 */
struct outcome handle_membership(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    union membership request = {0};
    struct contact contact = {.datagram = true};
    char name[UNIX_NAME_SIZE];
    int length = call_int(call, ROLE_SIZE), result = socket_take(call, &socket);
    size_t size = MIN((size_t)length, sizeof request);

    if (result == 0)
        result = length < 0 ? -EINVAL
                            : memory_read(call->thread, call_word(call, ROLE_DATA), &request, size);
    if (result < 0)
        return outcome_of(result);
    if (!socket_is_internet(&socket))
        return outcome_of(set_option(call, &socket, &request, size));

    struct address group = group_of(call, &request);
    group.v4.sin_port = address_of_socket(socket.fd).v4.sin_port;
    result = socket_decode(call, &socket, &group, PURPOSE_BIND, &contact.endpoint, name);
    if (result == ADDRESS_NAMED)
        result = gate_contact(&call->inquiry, KIND_LISTEN, &contact);
    if (result == 0)
        result = set_option(call, &socket, &request, size);
    return outcome_of(result < 0 ? result : senders_admit_to(socket.fd, &contact.endpoint.address));
}

static int attach_filter(struct call *call, const struct socket *socket)
{
    struct sock_fprog program;
    int result =
        call_int(call, ROLE_SIZE) != sizeof program
            ? -EINVAL
            : memory_read(call->thread, call_word(call, ROLE_DATA), &program, sizeof program);

    if (result < 0 || !program.filter || program.len > BPF_MAXINSNS)
        return result < 0 ? result : -EINVAL;

    AUTO_FREE struct sock_filter *code = must_resize(NULL, program.len, sizeof *code);
    result = memory_read(call->thread, (uintptr_t)program.filter, code, program.len * sizeof *code);
    program.filter = code;
    return result < 0 ? result : set_option(call, socket, &program, sizeof program);
}

/* A socket is restricted from birth or never, so the answer cannot change before it is acted on. */
struct outcome handle_packet_filter(struct call *call)
{
    AUTO_SOCKET struct socket socket = {.fd = -1};
    int value, result = socket_take(call, &socket);

    if (result < 0)
        return outcome_of(result);
    if (senders_are_restricted(socket.fd))
        return outcome_of(
            call_refuse(call, EPERM, "sysgate's own filter keeps this socket from listening"));
    if (call_int(call, ROLE_NAME) == SO_ATTACH_FILTER)
        return outcome_of(attach_filter(call, &socket));
    result = call_int(call, ROLE_SIZE) < (int)sizeof value
                 ? -EINVAL
                 : memory_read(call->thread, call_word(call, ROLE_DATA), &value, sizeof value);
    return outcome_of(result < 0 ? result : set_option(call, &socket, &value, sizeof value));
}
