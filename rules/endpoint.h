/* One end of a connection, as connect and listen rules see it. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "base/buffer.h"

enum endpoint_type {
    ENDPOINT_ADDRESS,  /* `address` and `port`, with `name` if a host name led there */
    ENDPOINT_NAME,     /* `name` alone, and `port` unless it is negative: a look-up */
    ENDPOINT_UNIX,     /* `name` is a real absolute path */
    ENDPOINT_ABSTRACT, /* `name` has no leading NUL, and shows any other NUL as "@" */
};

struct endpoint {
    enum endpoint_type type;
    struct in6_addr address; /* IPv4 as ::ffff:a.b.c.d */
    int port;
    const char *name; /* a host name is in lower case, with no trailing dot */
};

/* Adds the endpoint as people write it: 10.0.0.1:80, [::1]:80, example.com:443, unix:/run/x. */
void endpoint_format(struct buffer *out, const struct endpoint *endpoint);
bool address_is_loopback(const struct in6_addr *address);
/* 0.0.0.0 or :: */
bool address_is_unspecified(const struct in6_addr *address);
/* 169.254.0.0/16 or fe80::/10 */
bool address_is_link_local(const struct in6_addr *address);
/* 127.0.0.1 or ::1, whichever is of the family of `like`. */
struct in6_addr address_loopback(const struct in6_addr *like);
