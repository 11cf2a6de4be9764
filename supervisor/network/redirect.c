/* Host rewrites. */
#include "supervisor/network/redirect.h"

#include <sodium.h>

#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/host_names.h"

/* 198.18.0.0/15 is set aside for tests, and is routed nowhere. */
static const uint32_t made_up_network = 0xc6120000, made_up_hosts = 0x1ffff;

const char *redirect_rule(const struct gate *gate, const char *name)
{
    const struct endpoint endpoint = {.type = ENDPOINT_NAME, .port = -1, .name = name};
    const struct host_rewrite *rewrite =
        gate->rewrites ? rewrites_match_host(gate->rewrites, &endpoint) : NULL;

    return rewrite ? rewrite->rule : NULL;
}

static bool is_free_for(const struct gate *gate, const struct in6_addr *address, const char *name)
{
    AUTO_BUFFER struct buffer names = {0};

    return !host_names_of(gate->host_names, address, &names) || text_equal(names.data, name);
}

/* Far fewer names are remembered than there are addresses, so the search ends. */
struct in6_addr redirect_make_up(const struct gate *gate, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HOLD(&lock);
    struct in6_addr address = {.s6_addr32[2] = htonl(0xffff)};
    uint32_t hash[4];

    crypto_generichash((void *)hash, sizeof hash, (const void *)name, strlen(name), NULL, 0);
    do
        address.s6_addr32[3] = htonl(made_up_network | (hash[0]++ & made_up_hosts));
    while (!is_free_for(gate, &address, name));
    host_names_add(gate->host_names, &address, name, UNDER_EVERYTHING);
    return address;
}

const struct host_rewrite *redirect_find(const struct gate *gate, struct contact *contact)
{
    AUTO_BUFFER struct buffer names = {0};
    struct endpoint named = contact->endpoint;

    if (!gate->rewrites)
        return NULL;
    host_names_of(gate->host_names, &named.address, &names);
    FOR_EACH_STRING(name, &names) {
        named.name = name;

        const struct host_rewrite *rewrite = rewrites_match_host(gate->rewrites, &named);
        if (rewrite) {
            snprintf(contact->host, sizeof contact->host, "%s", named.name);
            return rewrite;
        }
    }
    return rewrites_match_host(gate->rewrites, &contact->endpoint);
}

const char *redirect_made_up(const struct gate *gate, const struct in6_addr *address)
{
    AUTO_BUFFER struct buffer names = {0};

    if (!gate->rewrites || !IN6_IS_ADDR_V4MAPPED(address) ||
        (ntohl(address->s6_addr32[3]) & ~made_up_hosts) != made_up_network)
        return NULL;
    return host_names_of(gate->host_names, address, &names) ? redirect_rule(gate, names.data)
                                                            : NULL;
}
