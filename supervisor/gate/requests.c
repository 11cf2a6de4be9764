/* The gate for HTTP requests. */
#include "supervisor/gate/requests.h"

#include "base/detour.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/gate/facts.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/shown.h"

static struct facts facts_under_name(const struct inquiry *inquiry, const struct contact *contact,
                                     const char *name)
{
    struct facts facts = {KIND_REQUEST, .under = inquiry_under(inquiry),
                          .endpoint = contact->endpoint, .granted_by = contact->granted_by};

    facts.endpoint.name = name;
    if (name)
        host_names_shorten(name, &facts.short_names);
    return facts;
}

static enum opening opening_under_name(const struct inquiry *inquiry, const struct contact *contact,
                                       const char *name)
{
    AUTO_FACTS struct facts facts = facts_under_name(inquiry, contact, name);

    return policy_decide_opening(inquiry->gate->policy, &facts);
}

/*
 * A server takes a name that it does not know for one of its own. So unless the client gives a name
 * that leads to this address, the rules of every name that does lead there hold as well.
 */
static void add_other_names(const struct inquiry *inquiry, const struct contact *contact,
                            struct buffer *names)
{
    const struct endpoint *endpoint = &contact->endpoint;
    struct host_names *book = inquiry->gate->host_names;

    if (endpoint->type == ENDPOINT_ADDRESS &&
        !(endpoint->name && host_names_lead_to(book, endpoint->name, &endpoint->address)))
        host_names_of(book, &endpoint->address, names);
}

enum opening gate_opening(const struct inquiry *inquiry, const struct contact *contact,
                          const char *name)
{
    AUTO_BUFFER struct buffer names = {0};
    enum endpoint_type type = contact->endpoint.type;

    if (!policy_has_requests(inquiry->gate->policy) || contact->proxy ||
        (type != ENDPOINT_ADDRESS && type != ENDPOINT_NAME))
        return OPENING_NONE;

    enum opening most = opening_under_name(inquiry, contact, name);
    add_other_names(inquiry, contact, &names);
    FOR_EACH_STRING(other, &names) {
        enum opening opening = opening_under_name(inquiry, contact, other);

        most = opening > most ? opening : most;
    }
    return most == OPENING_IF_NAMED && contact->endpoint.name ? OPENING_NONE : most;
}

static struct decision decide_under_name(const struct inquiry *inquiry,
                                         const struct contact *contact,
                                         const struct request *request, const char *name)
{
    const struct policy *policy = inquiry->gate->policy;
    AUTO_FACTS struct facts facts = facts_under_name(inquiry, contact, name);

    facts.method = request->method;
    facts.name = request->path;

    struct decision decision = policy_decide(policy, &facts);
    facts.own = decision.yields && contact_is_own(inquiry, contact);
    return facts.own ? policy_decide(policy, &facts) : decision;
}

/* `*host` is the name that the decision is on, and may lie in `names`. */
static struct decision decide(const struct inquiry *inquiry, const struct contact *contact,
                              const struct request *request, struct buffer *names,
                              const char **host)
{
    struct decision decision = decide_under_name(inquiry, contact, request, *host);

    add_other_names(inquiry, contact, names);
    FOR_EACH_STRING(name, names) {
        struct decision other = decide_under_name(inquiry, contact, request, name);

        if (other.ruling.verdict > decision.ruling.verdict && other.ruling.kind == KIND_REQUEST) {
            decision = other;
            *host = name;
        }
    }
    return decision;
}

struct decision gate_preview_request(const struct inquiry *inquiry, const struct contact *contact,
                                     const struct request *request)
{
    AUTO_BUFFER struct buffer names = {0};
    const char *host = contact->endpoint.name;

    return decide(inquiry, contact, request, &names, &host);
}

static void describe(struct inquiry *inquiry, const struct request *request)
{
    struct record *record = &inquiry->record;

    free(inquiry->method);
    free(inquiry->url);
    record->op = kind_name(KIND_REQUEST);
    record->method = inquiry->method = request->method ? must_copy(request->method) : NULL;
    record->url = inquiry->url =
        request->path
            ? must_format("%s%s%s", request->path, request->query ? "?" : "", request->query ?: "")
            : NULL;
}

static void explain_denial(struct inquiry *inquiry, int status, struct buffer *body)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct record *record = &inquiry->record;

    inquiry->record.status = status;
    inquiry->record.sent = inquiry->record.received = stated(0);
    buffer_format(&text, "sysgate: denied %s (%s%s%s)\n", inquiry->subject ?: "this request",
                  record->rule, inquiry->why ? ", " : "", inquiry->why ?: "");
    if (record->reason)
        buffer_format(&text, "%s\n", record->reason);
    if (inquiry->remedy && !inquiry->command)
        buffer_format(&text, "to permit it: %s\n", inquiry->remedy);

    AUTO_FREE char *masked = gate_masked(inquiry->gate, buffer_text(&text));
    text_escape_lines(body, masked);
}

int gate_refuse_request(struct inquiry *inquiry, const struct request *request, int status,
                        const char *reason, struct buffer *body)
{
    char *copy = must_copy(reason);

    describe(inquiry, request);
    free(inquiry->reason);
    gate_refuse(inquiry, EACCES, RULE_REFUSED, inquiry->reason = copy);
    explain_denial(inquiry, status, body);
    return -EACCES;
}

static int settle_request(struct inquiry *inquiry, const char *subject, const struct ruling *ruling)
{
    AUTO_BUFFER struct buffer pattern = {0};

    if (ruling->verdict == VERDICT_ALLOW) {
        if (!inquiry->record.would)
            inquiry->record.rule = ruling->rule;
        return 0;
    }

    char *shown = shown_request(inquiry->gate->audit, subject);
    if (text_equal(shown, subject))
        free(take_pointer(&shown));
    free(inquiry->command);
    inquiry->command = shown;
    request_pattern(&pattern, subject);
    return settle(inquiry,
                  &(struct matter){KIND_REQUEST, subject, buffer_text(&pattern), .endpoint = NULL},
                  ruling);
}

int gate_request(struct inquiry *inquiry, struct contact *contact, const struct request *request,
                 struct buffer *body)
{
    AUTO_BUFFER struct buffer names = {0}, subject = {0};
    const char *host = contact->endpoint.name;

    if (!host)
        return gate_refuse_request(inquiry, request, STATUS_AMBIGUOUS, "it names no host", body);
    describe(inquiry, request);

    int result = gate_contact(inquiry, KIND_CONNECT, contact);
    free(inquiry->host);
    inquiry->record.host = inquiry->host = must_copy(host);
    inquiry->record.port = contact->endpoint.port;
    if (result == 0) {
        struct decision decision = decide(inquiry, contact, request, &names, &host);

        if (decision.reason)
            return gate_refuse_request(inquiry, request, STATUS_AMBIGUOUS, decision.reason, body);
        request_format(&subject, request->method, host, contact->endpoint.port, request->path);
        result = settle_request(inquiry, buffer_text(&subject), &decision.ruling);
    }
    if (result < 0 && result != DETOUR_ASK)
        explain_denial(inquiry, STATUS_DENIED, body);
    return result;
}
