/* Socket addresses, read as the kernel will read them. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "rules/endpoint.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    };
    socklen_t length;
};

enum {
    ADDRESS_NONE, /* it names nobody: it disconnects, or leaves the choice to the kernel */
    ADDRESS_NAMED,
    UNIX_NAME_SIZE = sizeof(struct sockaddr_un),
};

enum purpose {
    PURPOSE_CONNECT,
    PURPOSE_SEND,
    PURPOSE_BIND,
};

/*
 * Returns one of the above, or the kernel's error. The name of a unix socket goes into `name`: for
 * ENDPOINT_UNIX the path as it was given.
 */
int address_decode(const struct address *address, int domain, enum purpose purpose,
                   struct endpoint *endpoint, char name[UNIX_NAME_SIZE]);

/* An address for a socket of `domain`, in which IPv4 is mapped if that is AF_INET6. */
struct address address_encode(int domain, const struct in6_addr *host, int port);
/* The address and port of an IPv4 or IPv6 socket address. */
struct endpoint address_endpoint(const struct address *address);
/* As inet_ntop() does, with a mapped IPv4 address written plainly. */
void address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);
/* Reads an address in any spelling that the C library would take for one. */
bool address_parse(const char *text, struct in6_addr *address);
struct address address_of_path(const char *path);

/* Where the socket is bound; of length 0 if that cannot be had. */
struct address address_of_socket(int fd);
/* The same for an internet socket, which is first given a port if it has none. */
struct address address_ensure_bound(int fd);
