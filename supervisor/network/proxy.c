/* The HTTP proxies that the command's environment names. */
#include "supervisor/network/proxy.h"

#include <ctype.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/network/address.h"

static const char *const variables[] = {"http_proxy",  "HTTP_PROXY", "https_proxy",
                                        "HTTPS_PROXY", "all_proxy",  "ALL_PROXY"};

struct proxy {
    char *host;
    int port;
};

struct proxies {
    struct proxy named[COUNT_OF(variables)];
};

/* [http://][USER@]HOST[:PORT][/]. What is said to a SOCKS or TLS proxy cannot be read. */
static struct proxy parse(const char *url)
{
    const char *rest = strncasecmp(url, "http://", 7) == 0 ? url + 7 : url;

    if (strstr(rest, "://"))
        return (struct proxy){0};
    if (strchr(rest, '@'))
        rest = strrchr(rest, '@') + 1;

    bool bracketed = *rest == '[';
    size_t length = strcspn(rest += bracketed, bracketed ? "]" : ":/");
    const char *after = rest + length + (rest[length] == ']');
    struct proxy proxy = {must_copy_bytes(rest, length),
                          *after == ':' ? (int)strtol(after + 1, NULL, 10) : 80};

    for (char *letter = proxy.host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return proxy;
}

struct proxies *proxies_read(char *const *environment)
{
    struct proxies *proxies = must_allocate(1, sizeof *proxies);

    for (; *environment; environment++) {
        for (size_t i = 0; i < COUNT_OF(variables); i++) {
            const char *rest = text_after(*environment, variables[i]);

            if (rest && rest[0] == '=' && rest[1] && !proxies->named[i].host)
                proxies->named[i] = parse(rest + 1);
        }
    }
    return proxies;
}

bool proxy_has_name(const struct proxies *proxies, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(proxies->named); i++)
        if (proxies->named[i].host && text_equal(proxies->named[i].host, name))
            return true;
    return false;
}

static bool leads_to(struct host_names *book, const char *host, const struct in6_addr *address)
{
    AUTO_BUFFER struct buffer names = {0};
    struct in6_addr literal;

    if (address_parse(host, &literal))
        return IN6_ARE_ADDR_EQUAL(&literal, address);
    host_names_of(book, address, &names);
    FOR_EACH_STRING(name, &names)
        if (text_equal(name, host))
            return true;
    return text_equal(host, "localhost") && address_is_loopback(address);
}

bool proxy_is_at(const struct proxies *proxies, struct host_names *book,
                 const struct endpoint *endpoint)
{
    for (size_t i = 0; i < COUNT_OF(proxies->named); i++) {
        const struct proxy *proxy = &proxies->named[i];

        if (proxy->host && proxy->port == endpoint->port &&
            leads_to(book, proxy->host, &endpoint->address))
            return true;
    }
    return false;
}
