/* Judges the host that a client names on a relayed connection. */
#include "supervisor/network/inspect.h"

#include "base/text.h"
#include "supervisor/gate/host_names.h"
#include "supervisor/network/opened.h"
#include "supervisor/network/parser.h"

#define NOT_WEB_REASON "request rules name this host, and it speaks neither TLS nor HTTP"

static int refuse(const struct inspection *inspection, const char *reason)
{
    struct connection_record logged;

    connection_record_begin(&logged, inspection->gate, inspection->connection, "connect");
    connection_record_end(&logged, gate_refuse(&logged.inquiry, EACCES, RULE_REFUSED, reason));
    return -EACCES;
}

struct contact inspect_contact(const struct connection *connection, bool proxy, const char *host,
                               int port)
{
    struct contact contact = {.endpoint = address_endpoint(&connection->peer),
                              .beyond_proxy = proxy};
    struct in6_addr literal;

    contact.endpoint.name = host;
    if (proxy && address_parse(host, &literal))
        contact.endpoint = (struct endpoint){.address = literal, .port = port};
    else if (proxy)
        contact.endpoint = (struct endpoint){.type = ENDPOINT_NAME, .port = port, .name = host};
    return contact;
}

const char *inspect_rewritten_by(const struct gate *gate, const struct contact *contact)
{
    struct endpoint endpoint = contact->endpoint;

    /* The proxy would look the name up, which no port of a rewritten name may lead to. */
    if (endpoint.type == ENDPOINT_NAME)
        endpoint.port = -1;

    const struct host_rewrite *rewrite =
        gate->rewrites ? rewrites_match_host(gate->rewrites, &endpoint) : NULL;
    return rewrite ? rewrite->rule : NULL;
}

/* The connection is made by now and cannot be turned, but the real host must not be reached. */
static int judge(struct inquiry *inquiry, struct contact *contact)
{
    const char *rewrite = inspect_rewritten_by(inquiry->gate, contact);

    return rewrite ? gate_refuse(inquiry, EACCES, rewrite, REWRITTEN_REASON)
                   : gate_contact(inquiry, KIND_CONNECT, contact);
}

/* Only news is recorded: a denial, an answer, or a host other than the one already in the log. */
static int permit(struct inspection *inspection, const char *host, int port)
{
    struct connection *connection = inspection->connection;
    struct contact contact = inspect_contact(connection, inspection->proxy, host, port);
    struct connection_record logged;

    connection_record_begin(&logged, inspection->gate, connection, "connect");
    int result = judge(&logged.inquiry, &contact);
    logged.inquiry.record.host = host;
    if (inspection->proxy) {
        logged.inquiry.record.proxy_port = stated(logged.inquiry.record.port);
        logged.inquiry.record.port = port;
    }
    if (result == 0 && text_equal(host, connection->host) && port == inspection->target_port &&
        !logged.inquiry.approval.answer)
        logged.inquiry.record.op = NULL;
    if (result == 0)
        connection->rule = logged.inquiry.record.rule;

    int failure = connection_record_end(&logged, result);
    snprintf(connection->host, sizeof connection->host, "%s", host);
    inspection->target_port = port;
    connection->opening = contact.opening;
    inspection->by_address = !contact.endpoint.name && !contact.by_name;
    return result < 0 ? result : failure;
}

static bool has_request_rules(const struct inspection *inspection)
{
    return inspection->connection->opening >= OPENING_IF_WEB;
}

bool inspection_may_open(const struct inspection *inspection)
{
    return has_request_rules(inspection) && inspection->cleared == 0 &&
           (!inspection->proxy || inspection->tunnel);
}

/* With an empty `host`, each request names its own. */
static int open_for(struct inspection *inspection, const char *host, bool tls)
{
    struct error error;

    if (opened_prepare(&error) < 0)
        return refuse(inspection, error.text);
    inspection->opens = true;
    inspection->handover = (struct handover){.port = (uint16_t)inspection->target_port,
                                             .tls = tls,
                                             .proxy = inspection->proxy && !inspection->tunnel};
    snprintf(inspection->handover.host, sizeof inspection->handover.host, "%s", host);
    return INSPECTION_OPENS;
}

/*
 * Each request to a proxy can name a new host, so each is measured and the next judged in turn.
 *
 * A tunnel to a host with request rules must not be granted unseen, or what follows would go down
 * it as if it were for the proxy. So its CONNECT comes first, and only a repeat of it may follow.
 */
static int inspect_request(struct inspection *inspection, const struct first_message *parsed)
{
    const struct connection *connection = inspection->connection;
    bool observing = inspection->gate->observing;
    bool is_unclear = inspection->has_fetched || inspection->tunnel_asked;
    int port = parsed->port < 0 ? 80 : parsed->port;

    /* Proxies differ on where they take a request that has only a Host, and some answer it. */
    if (parsed->port < 0 && !observing)
        return refuse(inspection, "a request to a proxy must be a CONNECT or give a whole URL");
    if (has_request_rules(inspection) && !(parsed->tunnel && port == inspection->target_port &&
                                           text_equal(parsed->host, connection->host)))
        return refuse(inspection, "it asked the proxy for a tunnel, and then for something else");

    /* After a plain request, a "200" could be the answer to that. */
    inspection->tunnel_asked = parsed->tunnel && !inspection->has_fetched;
    inspection->has_fetched |= !parsed->tunnel;

    int result = permit(inspection, parsed->host, port);
    if (result < 0)
        return result;
    if (has_request_rules(inspection) && !parsed->tunnel)
        return open_for(inspection, "", false);
    if (has_request_rules(inspection) && is_unclear)
        return refuse(inspection, "a tunnel to a host with request rules needs a new connection");
    if (parsed->body < 0 && !observing)
        return refuse(inspection, "a request to a proxy must state its length");
    inspection->cleared = parsed->body < 0
                              ? UINT64_MAX
                              : parsed->length + (parsed->tunnel ? 0 : (uint64_t)parsed->body);
    return 0;
}

/* Whether a later request, with another Host, could reach a server that has request rules. */
static bool may_change_host(const struct inspection *inspection, enum opening of_address,
                            const char *host)
{
    struct in6_addr peer = address_endpoint(&inspection->connection->peer).address;

    return of_address >= OPENING_IF_WEB ||
           (of_address == OPENING_IF_NAMED && !inspection->proxy && !address_is_loopback(&peer) &&
            !host_names_lead_to(inspection->gate->host_names, host, &peer));
}

static int inspect_named(struct inspection *inspection, const struct first_message *parsed)
{
    const struct connection *connection = inspection->connection;
    enum opening of_address = connection->opening;
    bool strays = (inspection->tunnel || inspection->rewritten) &&
                  !text_equal(parsed->host, connection->host);
    int result =
        inspection->rewritten ? 0 : permit(inspection, parsed->host, inspection->target_port);

    if (result < 0)
        return result;
    if (strays && (of_address >= OPENING_IF_WEB || has_request_rules(inspection)))
        return refuse(inspection, "its first bytes name another host than it connected to");
    if (has_request_rules(inspection) ||
        (!parsed->tls && may_change_host(inspection, of_address, parsed->host)))
        return open_for(inspection, parsed->host, parsed->tls);
    if (parsed->veiled && of_address >= OPENING_IF_WEB && !inspection->gate->observing)
        return refuse(inspection, "its hello is encrypted, and could be for a host at the same "
                                  "address that has request rules");
    return 0;
}

/* For TLS or HTTP that names no host, or none clearly. The helper refuses what stays unclear. */
static int open_nameless(struct inspection *inspection, bool tls)
{
    const struct connection *connection = inspection->connection;
    struct in6_addr peer = address_endpoint(&connection->peer).address;
    char address[INET6_ADDRSTRLEN];

    if (inspection->tunnel || inspection->rewritten)
        return open_for(inspection, connection->host, tls);
    if (!tls)
        return open_for(inspection, "", false);
    if (!connection->by_address)
        return refuse(inspection, "request rules name this host, and its TLS names no server");
    address_format(&peer, address);
    return open_for(inspection, address, true);
}

static int inspect_first_message(struct inspection *inspection, enum first_message_result result,
                                 const struct first_message *parsed)
{
    bool to_proxy = inspection->proxy && !inspection->tunnel;
    bool is_web =
        result == FIRST_MESSAGE_NAMELESS || (result == FIRST_MESSAGE_MALFORMED && !parsed->tls);
    int port = inspection->target_port;

    if (is_web && !to_proxy && has_request_rules(inspection))
        return open_nameless(inspection, parsed->tls);
    if (inspection->gate->observing && result != FIRST_MESSAGE_NAMED) {
        inspection->cleared = UINT64_MAX;
        return 0;
    }
    if (result == FIRST_MESSAGE_MALFORMED)
        return refuse(inspection, "its first bytes are malformed TLS or HTTP");
    if (to_proxy && result == FIRST_MESSAGE_NAMED && !parsed->tls)
        return inspect_request(inspection, parsed);
    if (to_proxy)
        return refuse(inspection, "what it says to the proxy names no host");

    inspection->cleared = UINT64_MAX;
    if (result == FIRST_MESSAGE_NAMED)
        return inspect_named(inspection, parsed);
    if (inspection->connection->opening == OPENING_ALWAYS)
        return refuse(inspection, NOT_WEB_REASON);
    if ((port == 80 || port == 443) && !inspection->by_address &&
        !inspection->connection->by_address)
        return refuse(inspection,
                      "only a name allows this address, and its first bytes name no host");
    return 0;
}

int inspect(struct inspection *inspection, const uint8_t *bytes, size_t length, bool ended)
{
    struct first_reading reading;
    struct error error;

    if (parser_read_first_message(bytes, length, &reading, &error) < 0)
        return refuse(inspection, error.text);

    enum first_message_result result = reading.result;
    if (result == FIRST_MESSAGE_INCOMPLETE && !ended)
        return 0;

    /* Half a first message and then the end could still be enough for a lenient server. */
    bool web = inspection->proxy || inspection->target_port == 80 || inspection->target_port == 443;
    if (result == FIRST_MESSAGE_INCOMPLETE)
        result = web || reading.has_line ? FIRST_MESSAGE_MALFORMED : FIRST_MESSAGE_OTHER;

    int outcome = inspect_first_message(inspection, result, &reading.message);
    if (outcome == INSPECTION_OPENS)
        buffer_add(&inspection->unsent, bytes, length);
    if (outcome == 0 && inspection->tunnel_asked && has_request_rules(inspection)) {
        buffer_truncate(&inspection->asked_for, 0);
        buffer_add(&inspection->asked_for, bytes, reading.message.length);
    }
    return outcome;
}

void inspection_clear(struct inspection *inspection)
{
    buffer_free(&inspection->unsent);
    buffer_free(&inspection->asked_for);
}

bool inspection_wants_reply(const struct inspection *inspection, bool is_first)
{
    return inspection->tunnel_asked ||
           (is_first && !inspection->proxy && inspection->connection->opening == OPENING_ALWAYS &&
            inspection->cleared == 0 && !inspection->gate->observing);
}

/* A web server speaks first only to give up on an idle client, with a 408 or an alert. */
static bool is_farewell(const uint8_t *bytes, size_t length)
{
    return length >= 5 && (memcmp(bytes, "HTTP/", 5) == 0 || memcmp(bytes, "\x15\3", 2) == 0);
}

int inspect_reply(struct inspection *inspection, const uint8_t *bytes, size_t length)
{
    struct error error;
    bool granted;

    if (!inspection->tunnel_asked)
        return is_farewell(bytes, length) ? 0 : refuse(inspection, NOT_WEB_REASON);
    inspection->tunnel_asked = false;
    if (parser_read_tunnel_reply(bytes, length, &granted, &error) < 0)
        return refuse(inspection, error.text);
    inspection->tunnel = granted;
    return 0;
}
