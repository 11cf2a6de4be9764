/*
 * Whose datagrams a UDP socket receives. A socket has a port as soon as it is written to, with no
 * call that is trapped, so it gets a packet filter when it is made. That filter is the only record
 * of the list, and lives exactly as long as the socket.
 */
#pragma once

#include "rules/endpoint.h"

/* From now on the socket receives nothing but what the functions below admit. */
int senders_restrict(int fd);
bool senders_are_restricted(int fd);

/* On a socket that is not restricted, these do nothing. */

/* An unspecified address, or port 0, stands for any. Past a cap, the earliest are forgotten. */
int senders_admit(int fd, const struct endpoint *sender);
/* Whatever is addressed to this group or address; for 127.0.0.1, to any of its network. */
int senders_admit_to(int fd, const struct in6_addr *destination);
int senders_admit_all(int fd);
/* True also if the socket is not restricted. */
bool senders_include(int fd, const struct endpoint *sender);
