/*
 * Puts a query to the system's resolvers, in the order and with the patience that the C library
 * would. res_nsend() itself is of no use, since it parses each reply in the calling process.
 */
#pragma once

#include <resolv.h>

#include "base/buffer.h"
#include "base/error.h"
#include "supervisor/network/dns.h"

struct upstream_answer {
    uint8_t *message; /* the caller's, with room for DNS_MESSAGE_SIZE bytes */
    size_t length;
    struct buffer *addresses; /* the caller's too, for an array of struct in6_addr */
};

/*
 * Returns the answer's rcode; or -EHOSTUNREACH if no resolver gave one, -EBADMSG if it is
 * malformed, or -EIO with `error` set if the helper failed.
 */
int upstream_ask(const struct __res_state *settings, const struct dns_query *query,
                 struct upstream_answer *answer, struct error *error);
