/* Judges where a connect or a send is going, and chooses the way there. */
#pragma once

#include "supervisor/calls/net/socket.h"
#include "supervisor/network/relay.h"

struct destination {
    enum way way;
    enum relay_check check;
    struct contact contact;
    struct address peer; /* as the program gave it */
    struct in6_addr source;
    char name[UNIX_NAME_SIZE];
};

/*
 * Changes `address` into one that can lead only to what was judged, or to a stub. For WAY_RELAY it
 * is the relay's to connect to. A call that names nobody, or goes to a stub, gets no record.
 */
int destination_permit(struct call *call, const struct socket *socket, struct address *address,
                       enum purpose purpose, struct destination *destination);
/* What there is to remember of it; the result borrows from the call. */
struct connection destination_connection(const struct call *call, const struct socket *socket,
                                         const struct destination *destination);
/* For a socket that is diverted to a stub and has its port: lets the stub know whose that is. */
void destination_introduce(const struct call *call, const struct socket *socket,
                           const struct destination *destination);
