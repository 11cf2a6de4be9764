/*
 * A run may connect a UDP socket to a loopback port of its own with no rule, and `write` is not
 * trapped. So the port must not pass to an outsider while that socket lives. The supervisor binds a
 * second socket beside each of the run's, which receives nothing and only keeps the port taken.
 */
#pragma once

#include "supervisor/gate/grants.h"
#include "supervisor/network/address.h"

/*
 * bind() for a UDP socket, to which the holds on the run's earlier sockets are no obstacle. With
 * `deaf`, no rule lets the socket listen on loopback.
 */
int held_ports_bind(struct grants *grants, int fd, const struct address *address, bool deaf);
/* Keeps the port from outsiders for as long as the socket `client` lives. False if it is not held.
 */
bool held_ports_claim(const struct endpoint *endpoint, int client);
bool held_ports_is_deaf(const struct endpoint *endpoint);

/* For another run of the session: claims the port, and returns a new descriptor of its hold. */
int held_ports_lend(const struct endpoint *endpoint);
/* Claims a port by a hold that was `lent`, which it takes. False if that is negative. */
bool held_ports_take_over(struct grants *grants, const struct endpoint *endpoint, int lent,
                          int client);
