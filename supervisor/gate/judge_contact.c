/* The gate for the network. */
#include "base/array.h"
#include "base/text.h"
#include "rules/match/host.h"
#include "supervisor/gate/answers.h"
#include "supervisor/gate/grants.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/gate/listeners.h"
#include "supervisor/gate/settle.h"
#include "supervisor/resolve/view.h"

#define RULE_PROXY "sysgate:proxy"

/* Each would look names up for the program, unseen. The C library falls back to DNS. */
static const char *const resolver_sockets[] = {
    "/run/nscd/socket",
    "/var/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/avahi-daemon/socket",
};

static bool is_own(const struct contact *contact)
{
    if (contact->resolved)
        return grants_own_file(&contact->resolved->status);
    return contact->endpoint.type != ENDPOINT_NAME && !contact->beyond_proxy &&
           listeners_are_own(contact);
}

/* The strictest ruling on any path to the socket; `*endpoint` becomes the one that it was for. */
static struct ruling judge_paths(const struct policy *policy, enum kind kind,
                                 const struct resolved_path *resolved, struct endpoint *endpoint)
{
    struct ruling strictest = policy_judge_endpoint(policy, kind, endpoint, false);
    struct endpoint alias = *endpoint;

    for (size_t at = 0; resolved && at < resolved->aliases.length; at += strlen(alias.name) + 1) {
        alias.name = resolved->aliases.data + at;

        struct ruling ruling = policy_judge_endpoint(policy, kind, &alias, true);
        if (ruling.verdict > strictest.verdict) {
            strictest = ruling;
            *endpoint = alias;
        }
    }
    return strictest;
}

/* Whether a rule picked the host out by name, and for a look-up, on every port. */
static bool singles_out(const struct ruling *ruling, const struct endpoint *endpoint)
{
    struct host_pattern host;
    struct error error;

    return !ruling->by_default && ruling->statement &&
           host_parse(ruling->statement->pattern, &host, &error) == 0 &&
           (host.type == HOST_NAME || host.type == HOST_SUBDOMAINS) &&
           (endpoint->port >= 0 || ports_are_all(host.ports));
}

/* A deny or ask on "wiki" holds with a search domain added. `host` gets the name that decided. */
static struct ruling judge_name(const struct policy *policy, struct endpoint endpoint,
                                char host[HOST_NAME_SIZE])
{
    AUTO_BUFFER struct buffer names = {0};
    struct ruling strictest = policy_judge_endpoint(policy, KIND_CONNECT, &endpoint, false);

    snprintf(host, HOST_NAME_SIZE, "%s", endpoint.name);
    host_names_shorten(host, &names);
    for (size_t at = 0; at < names.length; at += strlen(endpoint.name) + 1) {
        endpoint.name = names.data + at;

        struct ruling ruling = policy_judge_endpoint(policy, KIND_CONNECT, &endpoint, false);
        if (ruling.verdict > strictest.verdict && singles_out(&ruling, &endpoint)) {
            strictest = ruling;
            host[strlen(endpoint.name)] = '\0';
        }
    }
    return strictest;
}

/* Which name the program meant is not known yet, so any that a rule allows will do. */
static int preference(const struct ruling *ruling)
{
    return ruling->by_default ? 0 : ruling->verdict == VERDICT_ALLOW ? 2 : 1;
}

static struct ruling judge_hosts(const struct policy *policy, struct contact *contact)
{
    AUTO_BUFFER struct buffer names = {0};
    struct endpoint named = contact->endpoint;
    struct ruling bare = policy_judge_endpoint(policy, KIND_CONNECT, &named, false), best = bare;

    host_names_of(&named.address, &names);
    for (size_t at = 0; at < names.length; at += strlen(named.name) + 1) {
        named.name = names.data + at;

        char host[HOST_NAME_SIZE];
        struct ruling ruling = judge_name(policy, named, host);
        if (at == 0 || preference(&ruling) > preference(&best)) {
            best = ruling;
            snprintf(contact->host, sizeof contact->host, "%s", host);
        }
    }
    contact->by_name = best.verdict == VERDICT_ALLOW && bare.verdict != VERDICT_ALLOW;
    return best;
}

static struct ruling judge(const struct gate *gate, enum kind kind, struct contact *contact,
                           struct endpoint *judged)
{
    enum endpoint_type type = contact->endpoint.type;
    struct ruling ruling;

    *judged = contact->endpoint;
    contact->host[0] = '\0';
    if (kind != KIND_CONNECT || (type != ENDPOINT_ADDRESS && type != ENDPOINT_NAME))
        ruling = judge_paths(gate->policy, kind, contact->resolved, judged);
    else if (judged->name)
        ruling = judge_name(gate->policy, *judged, contact->host);
    else
        ruling = judge_hosts(gate->policy, contact);
    if (*contact->host)
        judged->name = contact->host;

    bool open = kind == KIND_CONNECT && ruling.verdict != VERDICT_ALLOW &&
                (ruling.by_default || ruling.verdict == VERDICT_ASK);
    if (open && contact->granted_by)
        return (struct ruling){.rule = contact->granted_by};
    if (open && (contact->proxy || is_own(contact)))
        return (struct ruling){.rule = contact->proxy ? RULE_PROXY : RULE_OWN};
    return ruling;
}

/* Many names lead to loopback, and "localhost" says no more than the address. */
static struct endpoint plainly(const struct endpoint *endpoint)
{
    struct endpoint shown = *endpoint;

    if (shown.type == ENDPOINT_ADDRESS && shown.name && text_equal(shown.name, "localhost"))
        shown.name = NULL;
    return shown;
}

/* A question from a rule on addresses is about the address, since the name may give another. */
static struct endpoint subject_of(const struct endpoint *endpoint, const struct ruling *ruling)
{
    struct endpoint subject = plainly(endpoint);

    if (subject.type == ENDPOINT_ADDRESS && ruling->verdict == VERDICT_ASK &&
        ruling_goes_by_address(ruling))
        subject.name = NULL;
    return subject;
}

/* An answer about a name opens no more than a rule on it would. */
static void note_approval(struct contact *contact, const struct endpoint *judged)
{
    contact->by_name = judged->type == ENDPOINT_ADDRESS && plainly(judged).name;
}

struct ruling gate_preview(const struct inquiry *inquiry, struct contact *contact)
{
    AUTO_BUFFER struct buffer subject = {0};
    struct endpoint judged;
    struct ruling ruling = judge(inquiry->gate, KIND_CONNECT, contact, &judged);
    enum choice choice;

    if (ruling.verdict != VERDICT_ASK)
        return ruling;

    struct endpoint shown = subject_of(&judged, &ruling);
    endpoint_format(&subject, &shown);
    if (answers_recall(&(struct matter){KIND_CONNECT, buffer_text(&subject), .endpoint = &shown},
                       &ruling, inquiry->thread->pid, NULL, &choice) &&
        choice == CHOICE_ALLOW) {
        ruling.verdict = VERDICT_ALLOW;
        note_approval(contact, &judged);
    }
    return ruling;
}

int settle_endpoint(struct inquiry *inquiry, enum kind kind, const struct endpoint *endpoint,
                    const struct ruling *ruling)
{
    AUTO_BUFFER struct buffer subject = {0};
    AUTO_BUFFER struct buffer pattern = {0};
    struct endpoint shown = subject_of(endpoint, ruling);

    if (ruling->verdict == VERDICT_ALLOW)
        return gate_grant(inquiry, ruling->rule);
    endpoint_format(&subject, &shown);
    policy_endpoint_pattern(inquiry->gate->policy, ruling, &shown, &pattern);
    return settle(
        inquiry,
        &(struct matter){kind, buffer_text(&subject), buffer_text(&pattern), .endpoint = &shown},
        ruling);
}

static int guard_socket(struct inquiry *inquiry, enum kind kind,
                        const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved);
    const char *reason = resolved->elsewhere
                             ? "another mount namespace"
                             : self_protection_check(inquiry->gate->guard, kind, path, false);

    for (size_t i = 0; i < COUNT_OF(resolver_sockets) && !inquiry->gate->observing; i++) {
        if (text_equal(path, resolver_sockets[i])) {
            inquiry->probing = true;
            reason = "a resolver that would look names up unseen";
        }
    }
    return reason ? settle_guarded(inquiry, kind, path, reason) : 0;
}

int gate_contact(struct inquiry *inquiry, enum kind kind, struct contact *contact)
{
    const struct view *scratch = contact->resolved ? view_scratch(contact->endpoint.name) : NULL;
    struct endpoint judged;

    if (scratch)
        return gate_grant(inquiry, scratch->rule);

    int result = contact->resolved ? guard_socket(inquiry, kind, contact->resolved) : 0;

    if (result < 0)
        return result;

    struct ruling ruling = judge(inquiry->gate, kind, contact, &judged);
    if (judged.name && (judged.type == ENDPOINT_ADDRESS || judged.type == ENDPOINT_NAME)) {
        free(inquiry->host);
        inquiry->record.host = inquiry->host = must_copy(judged.name);
    }
    result = settle_endpoint(inquiry, kind, &judged, &ruling);
    if (result == 0 && ruling.verdict == VERDICT_ASK && !inquiry->gate->observing)
        note_approval(contact, &judged);
    return result;
}
