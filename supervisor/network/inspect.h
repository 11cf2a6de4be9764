/* Judges the host that a client names on a relayed connection, before any of it goes out. */
#pragma once

#include "helpers/http/protocol.h"
#include "supervisor/network/connection.h"

struct inspection {
    struct gate *gate;
    struct connection *connection;
    bool proxy;
    bool rewritten; /* a rewrite has chosen the server, and only request rules are left to apply */
    bool has_fetched, tunnel_asked;
    bool tunnel; /* the proxy has granted one, to `target_port` */
    int target_port;
    bool by_address;  /* the proxy's target is allowed as an address, whatever its names */
    uint64_t cleared; /* how many more bytes may pass; UINT64_MAX once there is no more to judge */

    bool opens; /* its requests are to be judged, on these terms */
    struct handover handover;
    struct buffer unsent;    /* what had been read by then */
    struct buffer asked_for; /* the CONNECT that led to such a host */
};

enum {
    INSPECTION_OPENS = -EREMOTE /* in place of a failure: the connection is to be handed over */
};

/*
 * For the bytes that wait while `cleared` is 0: raises it, or leaves it if more are needed, or
 * fails with a record. With `ended`, no more will come.
 */
int inspect(struct inspection *inspection, const uint8_t *bytes, size_t length, bool ended);
/*
 * Whether the peer's next bytes are for inspect_reply(), which fails with a record. A proxy that
 * turns a tunnel down goes on taking requests, and a server that speaks first is no web server.
 */
bool inspection_wants_reply(const struct inspection *inspection, bool is_first);
int inspect_reply(struct inspection *inspection, const uint8_t *bytes, size_t length);

/* What is judged when a client names this host on the connection, or to the proxy that it is to. */
struct contact inspect_contact(const struct connection *connection, bool proxy, const char *host,
                               int port);
/* The rule that rewrites the contact's host, which then must not be reached; or NULL. */
const char *inspect_rewritten_by(const struct gate *gate, const struct contact *contact);
#define REWRITTEN_REASON                                                                        \
    "a rewritten host cannot be reached through a proxy or another host's address; name it in " \
    "no_proxy"

void inspection_clear(struct inspection *inspection);
/* Whether the program's next bytes would have the connection opened, if they are HTTP. */
bool inspection_may_open(const struct inspection *inspection);
