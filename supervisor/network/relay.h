/*
 * Relayed connections. A write is not trapped, so to see a connection's first bytes the supervisor
 * must be its other end, and connect to the real peer itself. The program's connect stays under way
 * for just as long as the real one does; relay.c says how.
 */
#pragma once

#include "supervisor/network/connection.h"

enum relay_check {
    CHECK_NAME,  /* of the host that the first bytes name */
    CHECK_PROXY, /* of each request's target */
    CHECK_NONE,  /* a rewrite has chosen the server */
};

/*
 * Starts connecting the program's socket `fd`, and remembers the connection. Returns -EINPROGRESS,
 * with `joined` or `failure` set if the outcome is known already; or what connect fails with at
 * once. If it is not known, the outcome gets a record of its own.
 */
int relay_start(struct gate *gate, struct connection *connection, int fd, const struct address *to,
                enum relay_check check);
/* What connect gives for a socket that is being relayed already. */
int relay_connect_again(const struct connection *connection, int fd);

/* At the end of a run: lets what the program wrote go out, and records each connection's totals. */
void relays_stop(void);
/* Whether there are so many that the supervisor has to be sparing with its descriptors. */
bool relays_are_crowded(void);
