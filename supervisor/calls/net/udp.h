/*
 * UDP has no listen(), so a server cannot be told from a client. A socket receives from anyone only
 * where a `listen` rule says so, and otherwise from those that it has sent to.
 */
#pragma once

#include "supervisor/calls/net/destination.h"

static inline bool socket_is_udp(const struct socket *socket)
{
    return socket_is_internet(socket) && socket->type == SOCK_DGRAM;
}

/* Replies to socket(). */
struct outcome udp_create(struct call *call, int domain);
/* Binds to an address that has been permitted, or to port 0. */
int udp_bind(struct call *call, const struct socket *socket, const struct address *address);
/* For a connect or a send that has been permitted, and will really go to `address`. */
int udp_prepare(struct call *call, const struct socket *socket, const struct address *address,
                enum purpose purpose, const struct destination *destination);
/*
 * Chromium draws a port at random for each look-up, which would look like a new server each time.
 * Any program may leave its port to the kernel, so the name earns it nothing.
 */
bool udp_wants_any_port(const struct call *call, const struct socket *socket,
                        const struct endpoint *at);
