/* Verdicts on addresses, host names and unix sockets. */
#include "base/text.h"
#include "rules/match/judge_path.h"

static bool is_socket(const struct endpoint *endpoint)
{
    return endpoint->type == ENDPOINT_UNIX || endpoint->type == ENDPOINT_ABSTRACT;
}

/* Whether the endpoint is on this machine or its link, where no wildcard may let a program in. */
static bool is_local(const struct endpoint *endpoint)
{
    if (endpoint->type == ENDPOINT_ADDRESS)
        return address_is_loopback(&endpoint->address) ||
               address_is_link_local(&endpoint->address) ||
               address_is_unspecified(&endpoint->address);
    return is_socket(endpoint) || (endpoint->name && text_equal(endpoint->name, "localhost"));
}

static bool fits_port(const struct rule_entry *entry, const struct endpoint *endpoint)
{
    if (is_socket(endpoint))
        return ports_are_all(entry->ports);
    return endpoint->port < 0 ||
           (entry->ports.low <= endpoint->port && endpoint->port <= entry->ports.high);
}

static bool fits_name(const struct match *match, const void *context)
{
    const struct endpoint *endpoint = context;
    const struct rule_entry *entry = match->entry;

    if (entry->look_up_only && endpoint->type != ENDPOINT_NAME)
        return false;
    if (!entry->outright && statement_loosens(entry->statement) && is_local(endpoint))
        return false;
    return fits_port(entry, endpoint);
}

static void add_host_name(struct matches *matches, const struct policy *policy,
                          const struct endpoint *endpoint)
{
    struct trie_walk walk;
    size_t length = strlen(endpoint->name);
    struct name label;

    trie_walk_start(&walk, &policy->tries[FAMILY_HOST_NAME]);
    while (host_previous_label(endpoint->name, &length, &label))
        trie_walk_step(&walk, &label);
    matches_add_hits(matches, policy, &walk, fits_name, endpoint);
}

static void add_abstract(struct matches *matches, const struct policy *policy, const char *text)
{
    struct trie_walk walk;
    struct name name = name_of(text, strlen(text));

    trie_walk_start(&walk, &policy->tries[FAMILY_ABSTRACT]);
    trie_walk_step(&walk, &name);
    matches_add_hits(matches, policy, &walk, NULL, NULL);
}

static bool any_host_fits(const struct statement *statement, const struct endpoint *endpoint)
{
    if (!statement_loosens(statement))
        return true;
    return statement->kind == KIND_LISTEN ? !is_socket(endpoint) : !is_local(endpoint);
}

static bool lies_in_domain(const char *name, const char *domain)
{
    for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));)
        if (text_equal(dot + 1, domain))
            return true;
    return false;
}

bool host_pattern_fits(const struct host_pattern *host, const struct statement *statement,
                       const struct endpoint *endpoint)
{
    bool has_address = endpoint->type == ENDPOINT_ADDRESS;
    const char *name = endpoint->name ?: "";

    if (is_socket(endpoint) || !fits_port(&(struct rule_entry){.ports = host->ports}, endpoint))
        return false;
    switch (host->type) {
    case HOST_ANY:
        return any_host_fits(statement, endpoint);
    case HOST_NAME:
        return text_equal(name, host->name);
    case HOST_SUBDOMAINS:
        return lies_in_domain(name, host->name) && any_host_fits(statement, endpoint);
    case HOST_LOOPBACK:
        return has_address ? address_is_loopback(&endpoint->address) : text_equal(name, host->name);
    default:
        return has_address && network_holds(&host->network, &endpoint->address);
    }
}

/*
 * The unspecified address would be a way round a rule on the addresses that it stands for:
 * connecting to it reaches loopback, and listening on it takes in all the rest.
 */
static bool stands_for(const struct in6_addr *unspecified, enum kind kind,
                       const struct network *network)
{
    static const struct in6_addr ipv4_loopback = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
    bool ipv4 = IN6_IS_ADDR_V4MAPPED(unspecified);

    if (kind == KIND_CONNECT)
        return network_holds(network, ipv4 ? &ipv4_loopback : &in6addr_loopback);
    return !ipv4 || IN6_IS_ADDR_V4MAPPED(&network->address);
}

static void add_networks(struct matches *matches, const struct policy *policy,
                         const struct endpoint *endpoint)
{
    const struct in6_addr *address = endpoint->type == ENDPOINT_ADDRESS ? &endpoint->address : NULL;
    bool unspecified = address && address_is_unspecified(address);

    for (size_t i = 0; i < policy->network_count; i++) {
        const struct network *network = &policy->networks[i].network;
        const struct rule_entry *entry = &policy->entries[policy->networks[i].entry];
        const struct statement *statement = entry->statement;

        if (!fits_port(entry, endpoint))
            continue;
        if (entry->family == FAMILY_ANY_HOST) {
            if (any_host_fits(statement, endpoint))
                matches_add(matches, entry, 0);
        } else if (address && network_holds(network, address)) {
            matches_add(matches, entry, network->bits);
        } else if (unspecified && !statement_loosens(statement) &&
                   stands_for(address, matches->kind, network)) {
            matches_add(matches, entry, 0);
        }
    }
}

static struct ruling decide_port(const struct policy *policy, const struct matches *all,
                                 uint16_t port, bool *whole)
{
    struct matches matches;

    matches_start(&matches, all->kind);
    matches.overflowed = all->overflowed;
    for (size_t i = 0; i < all->count; i++)
        if (ports_hold(all->items[i].entry->ports, (struct ports){port, port}))
            matches_add(&matches, all->items[i].entry, all->items[i].depth);

    struct ruling ruling = decide(policy, &matches, false);
    *whole = true;
    for (size_t i = 0; i < matches.count; i++)
        if (matches.items[i].entry->statement == ruling.statement)
            *whole = ports_are_all(matches.items[i].entry->ports);
    return ruling;
}

/*
 * A look-up gets the mildest ruling of any port, and of equal ones that which speaks for the whole
 * name. Rulings change only where some rule's range starts or ends, so those ports are enough.
 */
static struct ruling decide_any_port(const struct policy *policy, const struct matches *all)
{
    bool best_whole;
    struct ruling best = decide_port(policy, all, 1, &best_whole);
    int best_port = 1;

    for (size_t i = 0; i < all->count * 2; i++) {
        struct ports ports = all->items[i / 2].entry->ports;
        int port = i % 2 ? ports.high + 1 : ports.low;
        bool whole;

        if (port <= 1 || port > UINT16_MAX)
            continue;

        struct ruling ruling = decide_port(policy, all, (uint16_t)port, &whole);
        bool wins_tie = whole == best_whole ? port < best_port : whole;
        if (ruling.verdict < best.verdict || (ruling.verdict == best.verdict && wins_tie)) {
            best = ruling;
            best_whole = whole;
            best_port = port;
        }
    }
    return best;
}

struct ruling policy_judge_endpoint(const struct policy *policy, enum kind kind,
                                    const struct endpoint *endpoint, bool alias)
{
    struct matches matches;

    matches_start(&matches, kind);
    if (endpoint->type == ENDPOINT_UNIX)
        matches_add_path(&matches, policy, &(struct path_subject){.path = endpoint->name});
    else if (endpoint->type == ENDPOINT_ABSTRACT)
        add_abstract(&matches, policy, endpoint->name);
    else if (endpoint->name)
        add_host_name(&matches, policy, endpoint);
    /* "*" goes by no name, so it has its say on the real socket alone. */
    if (!alias || !is_socket(endpoint))
        add_networks(&matches, policy, endpoint);

    if (!is_socket(endpoint) && endpoint->port < 0 && !alias)
        return decide_any_port(policy, &matches);

    struct ruling ruling = decide(policy, &matches, alias);
    return endpoint->type == ENDPOINT_UNIX
               ? judge_twins(policy, &matches, &(struct path_subject){.path = endpoint->name},
                             ruling)
               : ruling;
}
