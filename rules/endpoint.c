/* Classes of addresses, and endpoints as text. */
#include "rules/endpoint.h"

#include <arpa/inet.h>

enum {
    IPV4_OFFSET = 12
};

static const uint8_t *as_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr + IPV4_OFFSET : NULL;
}

bool address_is_loopback(const struct in6_addr *address)
{
    const uint8_t *ipv4 = as_ipv4(address);

    return ipv4 ? ipv4[0] == 127 : IN6_IS_ADDR_LOOPBACK(address);
}

bool address_is_unspecified(const struct in6_addr *address)
{
    const uint8_t *ipv4 = as_ipv4(address);

    return ipv4 ? !(ipv4[0] | ipv4[1] | ipv4[2] | ipv4[3]) : IN6_IS_ADDR_UNSPECIFIED(address);
}

bool address_is_link_local(const struct in6_addr *address)
{
    const uint8_t *ipv4 = as_ipv4(address);

    return ipv4 ? ipv4[0] == 169 && ipv4[1] == 254 : IN6_IS_ADDR_LINKLOCAL(address);
}

static void format_address(struct buffer *out, const struct in6_addr *address)
{
    const uint8_t *ipv4 = as_ipv4(address);
    char text[INET6_ADDRSTRLEN];

    if (ipv4)
        buffer_add_text(out, inet_ntop(AF_INET, ipv4, text, sizeof(text)));
    else
        buffer_format(out, "[%s]", inet_ntop(AF_INET6, address, text, sizeof(text)));
}

void endpoint_format(struct buffer *out, const struct endpoint *endpoint)
{
    if (endpoint->type == ENDPOINT_UNIX || endpoint->type == ENDPOINT_ABSTRACT) {
        buffer_add_text(out, endpoint->type == ENDPOINT_UNIX ? "unix:" : "unix:@");
        buffer_add_text(out, endpoint->name);
        return;
    }
    if (endpoint->name)
        buffer_add_text(out, endpoint->name);
    else
        format_address(out, &endpoint->address);
    if (endpoint->port >= 0)
        buffer_format(out, ":%d", endpoint->port);
}

struct in6_addr address_loopback(const struct in6_addr *like)
{
    const struct in6_addr v4 = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};

    return IN6_IS_ADDR_V4MAPPED(like) ? v4 : in6addr_loopback;
}
