/* Judges the host that a client names on a relayed connection. */
#include "supervisor/network/inspect.h"

#include "base/text.h"
#include "supervisor/network/parser.h"

static const char unread_reason[] = "request rules name this host, and its requests cannot be read";

static int refuse(const struct inspection *inspection, const char *reason)
{
    struct connection_record logged;

    connection_record_begin(&logged, inspection->gate, inspection->connection, "connect");
    connection_record_end(&logged, gate_refuse(&logged.inquiry, EACCES, RULE_REFUSED, reason));
    return -EACCES;
}

/* The connection is made by now and cannot be turned, but the real host must not be reached. */
static int judge(struct inquiry *inquiry, struct contact *contact)
{
    const struct rewrites *rewrites = inquiry->gate->rewrites;
    struct endpoint endpoint = contact->endpoint;

    /* The proxy would look the name up, which no port of a rewritten name may lead to. */
    if (endpoint.type == ENDPOINT_NAME)
        endpoint.port = -1;

    const struct host_rewrite *rewrite = rewrites ? rewrites_match_host(rewrites, &endpoint) : NULL;
    return rewrite ? gate_refuse(inquiry, EACCES, rewrite->rule,
                                 "a rewritten host cannot be reached through a proxy or another "
                                 "host's address; name it in no_proxy")
                   : gate_contact(inquiry, KIND_CONNECT, contact);
}

/* Only news is recorded: a denial, an answer, or a host other than the one already in the log. */
static int permit(struct inspection *inspection, const char *host, int port)
{
    struct connection *connection = inspection->connection;
    struct contact contact = {.endpoint = address_endpoint(&connection->peer),
                              .beyond_proxy = inspection->proxy};
    struct in6_addr literal;
    struct connection_record logged;

    contact.endpoint.name = host;
    if (inspection->proxy && address_parse(host, &literal))
        contact.endpoint = (struct endpoint){.address = literal, .port = port};
    else if (inspection->proxy)
        contact.endpoint = (struct endpoint){.type = ENDPOINT_NAME, .port = port, .name = host};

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
    if (result == 0 && contact.opening >= OPENING_IF_WEB)
        return refuse(inspection, unread_reason);
    inspection->by_address = !contact.endpoint.name && !contact.by_name;
    return result < 0 ? result : failure;
}

/* Each request to a proxy can name a new host, so each is measured and the next judged in turn. */
static int inspect_request(struct inspection *inspection, const struct first_message *parsed)
{
    /* Proxies differ on where they take a request that has only a Host, and some answer it. */
    if (parsed->port < 0 && !inspection->gate->observing)
        return refuse(inspection, "a request to a proxy must be a CONNECT or give a whole URL");
    if (parsed->body < 0)
        return refuse(inspection, "a request to a proxy must state its length");

    /* After a plain request, a "200" could be the answer to that. */
    inspection->tunnel_asked = parsed->tunnel && !inspection->has_fetched;
    inspection->has_fetched |= !parsed->tunnel;
    inspection->cleared = parsed->length + (parsed->tunnel ? 0 : (uint64_t)parsed->body);
    return permit(inspection, parsed->host, parsed->port < 0 ? 80 : parsed->port);
}

static int inspect_first_message(struct inspection *inspection, enum first_message_result result,
                                 const struct first_message *parsed)
{
    int port = inspection->target_port;

    if (result == FIRST_MESSAGE_MALFORMED)
        return refuse(inspection, "its first bytes are malformed TLS or HTTP");
    if (inspection->proxy && !inspection->tunnel && result == FIRST_MESSAGE_NAMED && !parsed->tls)
        return inspect_request(inspection, parsed);
    if (inspection->proxy && !inspection->tunnel)
        return refuse(inspection, "what it says to the proxy names no host");

    inspection->cleared = UINT64_MAX;
    if (result == FIRST_MESSAGE_NAMED)
        return permit(inspection, parsed->host, port);
    if (inspection->connection->opening >= OPENING_IF_WEB)
        return refuse(inspection, unread_reason);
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
    if (inspection->gate->observing &&
        (result != FIRST_MESSAGE_NAMED || reading.message.body < 0)) {
        inspection->cleared = UINT64_MAX;
        return 0;
    }
    return inspect_first_message(inspection, result, &reading.message);
}

int inspect_reply(struct inspection *inspection, const uint8_t *bytes, size_t length)
{
    struct error error;
    bool granted;

    inspection->tunnel_asked = false;
    if (parser_read_tunnel_reply(bytes, length, &granted, &error) < 0)
        return refuse(inspection, error.text);
    inspection->tunnel = granted;
    return 0;
}
