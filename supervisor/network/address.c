/* Socket addresses, read as the kernel will read them. */
#include "supervisor/network/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

enum {
    PATH_OFFSET = offsetof(struct sockaddr_un, sun_path),
    SHORTEST_V6 = offsetof(struct sockaddr_in6, sin6_scope_id),
};

static struct in6_addr mapped(struct in_addr v4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), v4.s_addr}};
}

static int decode_unix(const struct address *address, enum purpose purpose,
                       struct endpoint *endpoint, char name[UNIX_NAME_SIZE])
{
    const char *given = address->local.sun_path;

    if (address->any.sa_family != AF_UNIX || address->length > sizeof address->local)
        return -EINVAL;
    if (address->length == PATH_OFFSET)
        return purpose == PURPOSE_BIND ? ADDRESS_NONE : -EINVAL;

    size_t length = address->length - PATH_OFFSET;
    *endpoint = (struct endpoint){.type = *given ? ENDPOINT_UNIX : ENDPOINT_ABSTRACT, .name = name};
    if (*given) {
        *(char *)mempcpy(name, given, length) = '\0';
        return ADDRESS_NAMED;
    }
    for (size_t i = 1; i < length; i++)
        *name++ = (char)(given[i] ? given[i] : '@');
    *name = '\0';
    return ADDRESS_NAMED;
}

static int decode_internet(const struct address *address, int domain, enum purpose purpose,
                           struct endpoint *endpoint)
{
    int family = address->any.sa_family;

    /* IPv4 sends and binds take AF_UNSPEC for AF_INET, and an IPv6 socket can send to IPv4. */
    if (family == AF_UNSPEC && domain == AF_INET6 && purpose == PURPOSE_SEND)
        return ADDRESS_NONE;
    if (family == AF_INET || (family == AF_UNSPEC && domain == AF_INET)) {
        if (address->length < sizeof address->v4)
            return -EINVAL;
        *endpoint = address_endpoint(address);
        return ADDRESS_NAMED;
    }
    if (address->length < (domain == AF_INET ? sizeof address->v4 : SHORTEST_V6))
        return -EINVAL;
    if (family != AF_INET6 || domain != AF_INET6)
        return -EAFNOSUPPORT;
    *endpoint = address_endpoint(address);
    return ADDRESS_NAMED;
}

int address_decode(const struct address *address, int domain, enum purpose purpose,
                   struct endpoint *endpoint, char name[UNIX_NAME_SIZE])
{
    if (address->length < sizeof(sa_family_t))
        return -EINVAL;
    if (address->any.sa_family == AF_UNSPEC && purpose == PURPOSE_CONNECT)
        return ADDRESS_NONE;
    return domain == AF_UNIX ? decode_unix(address, purpose, endpoint, name)
                             : decode_internet(address, domain, purpose, endpoint);
}

struct address address_encode(int domain, const struct in6_addr *host, int port)
{
    struct address address = {.length = domain == AF_INET ? sizeof address.v4 : sizeof address.v6};

    address.any.sa_family = (sa_family_t)domain;
    address.v4.sin_port = htons((uint16_t)port);
    if (domain == AF_INET)
        address.v4.sin_addr.s_addr = host->s6_addr32[3];
    else
        address.v6.sin6_addr = *host;
    return address;
}

struct endpoint address_endpoint(const struct address *address)
{
    struct endpoint endpoint = {.port = ntohs(address->v4.sin_port)};

    endpoint.address =
        address->any.sa_family == AF_INET6 ? address->v6.sin6_addr : mapped(address->v4.sin_addr);
    return endpoint;
}

void address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool address_parse(const char *text, struct in6_addr *address)
{
    struct in_addr v4;

    if (!inet_aton(text, &v4))
        return inet_pton(AF_INET6, text, address) == 1;
    *address = mapped(v4);
    return true;
}

struct address address_of_path(const char *path)
{
    struct address address = {.local.sun_family = AF_UNIX};
    size_t length = strnlen(path, sizeof address.local.sun_path);

    memcpy(address.local.sun_path, path, length);
    address.length = (socklen_t)(PATH_OFFSET + length);
    return address;
}

struct address address_of_socket(int fd)
{
    struct address address = {.length = sizeof address.storage};

    if (getsockname(fd, &address.any, &address.length) < 0)
        address.length = 0;
    if (address.any.sa_family == AF_UNIX && address.length > sizeof address.local)
        address.length = sizeof address.local; /* the kernel counts a NUL that did not fit */
    return address;
}

struct address address_ensure_bound(int fd)
{
    struct address address = address_of_socket(fd);

    if (address.v4.sin_port == 0 && bind(fd, &address.any, address.length) == 0)
        return address_of_socket(fd);
    return address;
}
