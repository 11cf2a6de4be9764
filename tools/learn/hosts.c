/* Generalises the network: a host goes by its name where it has one, with the ports that it used.
 */
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "rules/match/host.h"
#include "tools/learn/learner.h"

enum {
    MOST_PORTS = 8, /* past which one range is easier to read */
    FIRST_EPHEMERAL = 32768,
    LAST_EPHEMERAL = 60999,
    QUIC_PORT = 443,
};

struct host {
    char *pattern; /* without a port */
    const char *program;
    enum kind kind;
    bool looked_up;
    bool reached; /* by this name, at an address that has no rule of its own */
    bool any_port;
    struct ports span;
    uint16_t ports[MOST_PORTS];
    size_t port_count; /* MOST_PORTS + 1 if there were more */
};

/* A program chooses its names, and "10.0.0.1" or "unix" would be read as something else. */
static bool add_name(const struct learner *learner, const char *name, struct buffer *out)
{
    struct endpoint endpoint = {.type = ENDPOINT_NAME, .port = -1, .name = name};
    struct host_pattern parsed;
    struct error ignored;

    policy_endpoint_pattern(learner->policy, NULL, &endpoint, out);

    AUTO_FREE char *with_port = must_format("%s:1", buffer_text(out));
    return host_parse(with_port, &parsed, &ignored) == 0 && parsed.type == HOST_NAME;
}

static void add_port(struct host *host, uint16_t port)
{
    bool first = host->port_count == 0;

    host->span =
        (struct ports){first ? port : MIN(host->span.low, port), MAX(host->span.high, port)};
    for (size_t i = 0; i < MIN(host->port_count, MOST_PORTS); i++)
        if (host->ports[i] == port)
            return;
    if (host->port_count < MOST_PORTS)
        host->ports[host->port_count] = port;
    host->port_count += host->port_count <= MOST_PORTS;
}

static void note_host(struct learner *learner, const struct need *need, const char *pattern,
                      bool reached)
{
    AUTO_FREE char *key = must_format("%d%s", need->kind, pattern);
    int port = need->endpoint.port;

    learner->hosts.value_size = sizeof(struct host);

    struct host *host = learner_slot(learner, &learner->hosts, key, strlen(key));
    if (!host)
        return;
    if (!host->pattern)
        *host = (struct host){.pattern = must_copy(pattern),
                              .program = learner_program(learner, need->program),
                              .kind = need->kind};
    host->looked_up |= port < 0;
    host->reached |= reached && port >= 0;
    host->any_port |= need->any_port;
    if (port >= 0 && !(need->any_port && port >= FIRST_EPHEMERAL && port <= LAST_EPHEMERAL))
        add_port(host, (uint16_t)port);
}

static void take_abstract(struct learner *learner, const struct need *need)
{
    const char *name = need->endpoint.name;
    struct shape shape = {0};
    bool changes = need->kind == KIND_LISTEN && temporary_shape(name, false, false, &shape);
    AUTO_FREE char *stem = must_copy_bytes(name, changes ? shape.stem : strlen(name));
    struct endpoint named = {.type = ENDPOINT_ABSTRACT, .name = stem};
    struct buffer pattern = {0};

    if (!*name) {
        learner->learned_rules.left_out++;
        return;
    }
    policy_endpoint_pattern(learner->policy, NULL, &named, &pattern);
    buffer_add_text(&pattern, shape.glob);
    learner_add(learner,
                (struct learned_rule){need->kind, buffer_take(&pattern), NULL, NULL,
                                      learner_program(learner, need->program), 1, .marks = 0});
}

/* Resolvers connect UDP sockets only to sort addresses, and clients do without QUIC. */
static bool is_dispensable(const struct need *need)
{
    const struct endpoint *endpoint = &need->endpoint;

    if (need->kind != KIND_CONNECT)
        return false;
    if (need->datagram && endpoint->name)
        return endpoint->port == 0 || endpoint->port == QUIC_PORT;
    return need->probe;
}

void hosts_take(struct learner *learner, const struct need *need)
{
    struct endpoint bare = {
        .type = ENDPOINT_ADDRESS, .address = need->endpoint.address, .port = -1};
    bool has_address = need->endpoint.type == ENDPOINT_ADDRESS;
    bool loopback = has_address && address_is_loopback(&bare.address);
    AUTO_BUFFER struct buffer name = {0}, address = {0};

    if (need->endpoint.type == ENDPOINT_ABSTRACT) {
        take_abstract(learner, need);
        return;
    }
    if (is_dispensable(need))
        return;

    /* Loopback has many names, and which of them a record gives is chance. */
    bool named = need->endpoint.name && add_name(learner, need->endpoint.name, &name);
    if (named)
        note_host(learner, need, name.data, !loopback);
    if (named && !loopback)
        return;
    endpoint_format(&address, &bare);

    bool is_localhost = text_equal(buffer_text(&name), "localhost");
    if (has_address || (is_localhost && need->endpoint.port >= 0))
        note_host(learner, need, loopback || !has_address ? "localhost" : address.data, true);
    else
        learner->learned_rules.left_out += !is_localhost;
}

static void add_rule(struct learner *learner, const struct host *host, char *pattern,
                     const char *note)
{
    learner_add(learner, (struct learned_rule){host->kind, pattern, NULL, note, host->program, 1,
                                               .marks = 0});
}

static bool publish(void *value, void *learner)
{
    const struct host *host = value;

    if (!host->reached && !host->looked_up)
        return true;
    if (host->any_port)
        add_rule(learner, host,
                 must_format("%s:%d-%d", host->pattern, FIRST_EPHEMERAL, LAST_EPHEMERAL),
                 "the kernel chooses the port");
    else if (host->port_count == 0)
        add_rule(learner, host, must_copy(host->pattern), "only looked up, so add the port");
    if (host->port_count > MOST_PORTS)
        add_rule(learner, host,
                 must_format("%s:%d-%d", host->pattern, host->span.low, host->span.high),
                 "many ports");
    for (size_t i = 0; host->port_count <= MOST_PORTS && i < host->port_count; i++)
        if (host->kind != KIND_CONNECT ||
            !requests_cover_port(learner, host->pattern, host->ports[i]))
            add_rule(learner, host, must_format("%s:%d", host->pattern, host->ports[i]), NULL);
    return true;
}

void hosts_finish(struct learner *learner)
{
    map_sweep(&learner->hosts, publish, learner);
}
