/*
 * Test servers listen on every address, at whichever port is free, and mean only this machine to
 * call. Such a socket is bound to the loopback device, which takes no privilege. To undo that takes
 * CAP_NET_RAW, which no run has.
 */
#pragma once

#include "supervisor/calls/net/socket.h"

/* The kernel has just chosen the socket's port. */
void local_server_note_port(const struct call *call, const struct socket *socket);
/* Whether the port is such a one. Many programs close the socket that got it, and bind another. */
bool local_server_may_be(const struct call *call, const struct socket *socket,
                         const struct endpoint *endpoint);
bool local_server_confine(const struct socket *socket);
/* Tells the user, the first time. */
void local_server_announce(struct call *call);
