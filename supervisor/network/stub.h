/*
 * The supervisor's sockets on loopback, to which a program's are diverted: name servers, which
 * stand in for whichever one it addressed, and the sink.
 */
#pragma once

#include "supervisor/network/connection.h"

enum {
    DNS_PORT = 53
};

#define QUIC_REASON "UDP port 443 hides the server name, so a name rule cannot allow it; use TCP"

/* Where to send a connection of WAY_STUB or WAY_SINK, in the family of its peer's address. */
int stub_address(struct gate *gate, const struct connection *connection, struct address *out);
/* Whether one of them is at the address itself. */
bool stub_is_at(const struct contact *contact);
/* If a datagram came from a stub, changes its source to the server that the program expects. */
void stub_disguise(const struct connection *connection, struct address *source);

/* At the end of a run: records what has been sent to them and is still unread or unanswered. */
void stubs_stop(void);
