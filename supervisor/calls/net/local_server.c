/* Keeps a server that listens on every address to loopback. */
#include "supervisor/calls/net/local_server.h"

#include "supervisor/gate/denials.h"
#include "supervisor/gate/grants.h"

enum {
    NO_DEVICE = 0,
    LOOPBACK_DEVICE = 1, /* in every network namespace */
};

static int device_of(const struct socket *socket)
{
    int device = -1;

    getsockopt(socket->fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){sizeof device});
    return device;
}

void local_server_note_port(const struct call *call, const struct socket *socket)
{
    int port = ntohs(address_of_socket(socket->fd).v4.sin_port);

    grants_adopt(call->inquiry.gate->grants, CREATION_PORT, &port, sizeof port, 0);
}

bool local_server_may_be(const struct call *call, const struct socket *socket,
                         const struct endpoint *endpoint)
{
    int port = endpoint->port;

    if (!socket_is_internet(socket) || socket->type != SOCK_STREAM ||
        !grants_own(call->inquiry.gate->grants, CREATION_PORT, &port, sizeof port, 0))
        return false;

    int device = device_of(socket);
    return device == NO_DEVICE || device == LOOPBACK_DEVICE;
}

/* Only the first binding succeeds, so it is the outcome that counts. */
bool local_server_confine(const struct socket *socket)
{
    setsockopt(socket->fd, SOL_SOCKET, SO_BINDTOIFINDEX, &(int){LOOPBACK_DEVICE}, sizeof(int));
    return device_of(socket) == LOOPBACK_DEVICE;
}

void local_server_announce(struct call *call)
{
    const struct record *record = &call->inquiry.record;

    if (denials_are_noticed() && !atomic_exchange(&call->inquiry.gate->kept_to_loopback, true))
        say("the server on port %d can be reached from this machine only; to open it: --allow %s",
            record->port, strchr(record->addr, ':') ? "'listen=[::]'" : "listen=0.0.0.0");
}
