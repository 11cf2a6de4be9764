/* Puts a recorded need to the decision that a run makes. */
#include "tools/learn/need.h"

#include <ctype.h>
#include <sys/stat.h>

#include "rules/under.h"
#include "supervisor/network/address.h"

bool need_is_folder(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static uint64_t inside_of(const struct policy *policy, const struct need *need)
{
    uint64_t set = 0;

    for (size_t i = 0; need->kind == KIND_WRITE && i < MOST_UNDERS && need->under >> i; i++)
        if (need->under >> i & 1 && policy_is_inside(policy, need->folders[i], need->path))
            set |= UINT64_C(1) << i;
    return set;
}

struct ruling need_judge(const struct policy *policy, const struct need *need)
{
    struct facts facts = {
        .kind = need->kind,
        .acts = (need->removes && !need->renames ? ACT_REMOVES : 0) |
                (need->creates && need->directory ? ACT_MKDIR : 0) | (need->binds ? ACT_BINDS : 0),
        .name = need->path ?: need->name,
        .value = need->kind == KIND_ENV ? getenv(need->name) : NULL,
        .under = need->under,
        .inside = inside_of(policy, need),
        .own = need->own,
        .followed = need->followed,
        .any_port = need->any_port && !need->datagram,
        .directory = need->directory,
        .foreign = need->foreign,
        .endpoint = need->endpoint,
        .invoked = need->argv ? need->argv[0] : NULL,
        .argv = need->argv,
        .method = need->method,
        .datagram = need->datagram,
    };
    struct ruling ruling = policy_decide(policy, &facts).ruling;
    const struct statement *cover = ruling.cover.mask ?: ruling.cover.keys;

    if (need->kind == KIND_REQUEST) {
        facts.kind = KIND_CONNECT;

        struct ruling connection = policy_decide(policy, &facts).ruling;
        return connection.verdict > ruling.verdict ? connection : ruling;
    }
    if (need->by_content && cover)
        return (struct ruling){VERDICT_DENY, KIND_READ, policy_rule_of(policy, cover),
                               .built_in = true, .statement = cover};
    if (!need->path || need->directory ||
        (need->kind != KIND_READ && need->kind != KIND_WRITE && need->kind != KIND_DELETE))
        return ruling;

    /* A log does not say whether an open was of a folder, and few rules care. */
    facts.directory = true;
    struct ruling as_folder = policy_decide(policy, &facts).ruling;
    return as_folder.verdict != ruling.verdict && need_is_folder(need->path) ? as_folder : ruling;
}

static void add_name(struct buffer *out, const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        buffer_format(out, isalnum(*at) || *at == '_' ? "%c" : "\\x%02x", *at);
}

void need_format_request(const struct need *need, struct buffer *out)
{
    char address[INET6_ADDRSTRLEN];

    address_format(&need->endpoint.address, address);
    request_format(out, need->method, need->endpoint.name ?: address, need->endpoint.port,
                   need->name);
}

static void add_request(struct buffer *out, const struct need *need)
{
    AUTO_BUFFER struct buffer text = {0};

    need_format_request(need, &text);
    request_pattern(out, buffer_text(&text));
}

void need_pattern(const struct policy *policy, const struct need *need, struct buffer *out)
{
    if (need->kind == KIND_REQUEST)
        add_request(out, need);
    else if (need->kind == KIND_COMMAND)
        policy_command_pattern(need->argv, out);
    else if (kind_goes_by_name(need->kind))
        add_name(out, need->name);
    else if (need->kind == KIND_CONNECT || need->kind == KIND_LISTEN)
        policy_endpoint_pattern(policy, NULL, &need->endpoint, out);
    else
        policy_path_pattern(policy, need->path, out);
}
