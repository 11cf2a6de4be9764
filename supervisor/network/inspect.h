/* Judges the host that a client names on a relayed connection, before any of it goes out. */
#pragma once

#include "supervisor/network/connection.h"

struct inspection {
    struct gate *gate;
    struct connection *connection;
    bool proxy;
    bool has_fetched, tunnel_asked;
    bool tunnel; /* the proxy has granted one, to `target_port` */
    int target_port;
    bool by_address;  /* the proxy's target is allowed as an address, whatever its names */
    uint64_t cleared; /* how many more bytes may pass; UINT64_MAX once there is no more to judge */
};

/*
 * For the bytes that wait while `cleared` is 0: raises it, or leaves it if more are needed, or
 * fails with a record. With `ended`, no more will come.
 */
int inspect(struct inspection *inspection, const uint8_t *bytes, size_t length, bool ended);
/*
 * For the first bytes that the peer sends while `tunnel_asked`: a proxy that turns a tunnel down
 * goes on taking requests. It fails with a record.
 */
int inspect_reply(struct inspection *inspection, const uint8_t *bytes, size_t length);
