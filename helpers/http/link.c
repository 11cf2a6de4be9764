/* A connection that the supervisor has handed over. */
#include "helpers/http/link.h"

#include "base/memory.h"
#include "helpers/http/exchange.h"
#include "helpers/http/handshake.h"
#include "helpers/http/redial.h"
#include "helpers/http/reports.h"

enum {
    PASSES = 4,             /* before another link has its turn */
    MOST_DROPPED = 64 << 20 /* of an upload that nobody wants, before the client gets a reset */
};

static void speak(struct link *link, const struct http_version *version)
{
    link->stage = LINK_OPEN;
    link->version = version;
    link->state = version->begin(link);
}

struct link *link_create(uint32_t id, const struct handover *handover, const int sockets[2],
                         struct span early)
{
    static const char preface[] = "PRI * HTTP/2.0\r\n";
    struct link *link = must_allocate(1, sizeof *link);

    link->id = id;
    link->handover = *handover;
    link->client = (struct wire){.fd = sockets[0], .writable = true};
    link->server = (struct wire){.fd = sockets[1], .writable = true};
    queue_add(&link->client.early, early.start, early.length);
    if (handover->tls)
        handshake_begin(link);
    else if (early.length >= strlen(preface) && memcmp(early.start, preface, strlen(preface)) == 0)
        speak(link, &http2);
    else
        speak(link, &http1);
    return link;
}

void link_report_failure(struct link *link, enum link_failure failure, const char *cause)
{
    if (!link->failed)
        report_add(&(struct http_report){REPORT_FAILURE, link->id, .status = (uint16_t)failure},
                   cause, strlen(cause) + 1);
    link->failed = true;
}

/*
 * Only a reset shows that a body which runs to the end has been cut, since most clients overlook
 * that TLS was not closed. Between exchanges it could cost the client the last response.
 */
static bool needs_reset(const struct link *link)
{
    return link->exchanges &&
           (link->server.error || (link->exchanges->response.started && !link->server.ended));
}

void link_end(struct link *link, bool whole)
{
    if (link->stage >= LINK_ENDING)
        return;
    if (link->wants_certificate && !link->has_answered && link->server.cut)
        link_report_failure(link, FAILURE_SERVER, NO_CERTIFICATE);
    link->stage = LINK_ENDING;
    link->resets = !whole && needs_reset(link);
    if (!link->resets)
        wire_shut(&link->client, whole);
    wire_shut(&link->server, whole);
}

/* Closing a socket with bytes unread resets it, and the client could lose the answer. */
static bool linger(struct link *link)
{
    struct wire *client = &link->client;
    bool changed = wire_fill(client);

    link->dropped += client->in.length;
    queue_drop(&client->in, client->in.length);
    if (link->server.fd >= 0 && (link->server.shut || link->server.ended))
        wire_close(&link->server, true);
    if (link->dropped > MOST_DROPPED ||
        (link->server.fd < 0 && wire_backlog(client) == 0 && (client->ended || link->resets)))
        link->stage = LINK_CLOSED;
    return changed;
}

static bool converse(struct link *link)
{
    bool changed = wire_fill(&link->client);

    changed |= wire_fill(&link->server);
    link->stirred = false;
    changed |= link->version->advance(link);
    return changed || link->stirred;
}

static bool pass(struct link *link)
{
    enum link_stage before = link->stage;
    bool changed = false;

    if (link->stage == LINK_OPENING && handshake_advance(link))
        speak(link, handshake_chose_http2(link) ? &http2 : &http1);
    if (link->stage == LINK_REDIALLING)
        redial_advance(link);
    if (link->stage == LINK_OPEN)
        changed = converse(link);
    else if (link->stage == LINK_ENDING)
        changed = linger(link);
    changed |= wire_flush(&link->server);
    changed |= wire_flush(&link->client);
    return changed || link->stage != before;
}

/* Whether nothing that the program wrote is still to go out. */
static bool is_spent(const struct link *link)
{
    if (link->stage == LINK_OPENING || link->stage == LINK_REDIALLING)
        return true;
    for (const struct exchange *each = link->exchanges; each; each = each->next)
        if (each->verdict == VERDICT_AWAITED || each->request.body.length > 0)
            return false;
    return link->client.ended && wire_backlog(&link->server) == 0;
}

bool link_awaits_tokens(const struct link *link)
{
    for (const struct exchange *each = link->exchanges; each; each = each->next)
        if (exchange_awaits_tokens(each))
            return link->stage == LINK_OPEN;
    return false;
}

/* A server that stays silent would otherwise keep the link for ever. */
static bool is_deserted(const struct link *link)
{
    return link->finishing || link->client.error ||
           (link->stage == LINK_OPENING && link->client.hung_up);
}

bool link_advance(struct link *link)
{
    for (int i = 0; i < PASSES; i++) {
        if (pass(link) && link->stage != LINK_CLOSED)
            continue;
        if (is_deserted(link) && is_spent(link) && !link_awaits_tokens(link))
            link->stage = LINK_CLOSED;
        wire_rest(&link->client);
        wire_rest(&link->server);
        return false;
    }
    return true;
}

static size_t wire_size(const struct wire *wire)
{
    return wire->early.capacity + wire->in.capacity + wire->out.capacity + wire->sealed.capacity;
}

size_t link_size(const struct link *link)
{
    size_t size = wire_size(&link->client) + wire_size(&link->server) + link->state_size;

    for (const struct exchange *each = link->exchanges; each; each = each->next)
        size += exchange_size(each);
    return size;
}

void link_destroy(struct link *link)
{
    bool orderly = link->stage == LINK_CLOSED;

    while (link->exchanges)
        exchange_end(link->exchanges);
    if (link->version)
        link->version->end(link->state);
    report_add(&(struct http_report){REPORT_CLOSED, link->id,
                                     .status = link->resets ? ECONNRESET : 0,
                                     .sent = link->server.sent, .received = link->server.received},
               NULL, 0);
    wire_close(&link->client, orderly && !link->resets);
    wire_close(&link->server, orderly);
    free(link);
}
