/*
 * A link that speaks HTTP/1.1. It has one exchange at a time: whatever the client sends after a
 * request stays unread until that has been answered. So nothing can ride behind an upgrade that the
 * server refuses.
 */
#include "base/memory.h"
#include "helpers/http/exchange.h"
#include "helpers/http/http1_read.h"
#include "helpers/http/http1_write.h"
#include "helpers/http/redial.h"
#include "helpers/http/secrets/screen.h"

struct conversation {
    struct http1_reader request, response;
    bool continued; /* the server has sent a 100 */
    bool tunnel;    /* it is a WebSocket now */
};

static bool is_drained(const struct wire *wire)
{
    return wire->ended && wire->in.length == 0;
}

static void begin_body(struct http1_reader *reader, const struct head *head, bool to_close)
{
    *reader = (struct http1_reader){BODY_COUNTED, .left = head->length};
    if (head->chunked)
        reader->stage = BODY_CHUNK_SIZE;
    else if (!head->has_length && to_close)
        reader->stage = BODY_UNTIL_CLOSE;
}

static void await_request(struct link *link, struct conversation *talk)
{
    struct head head = {0};

    if (wire_is_full(&link->client))
        return;
    if (http1_read_request(&talk->request, &link->client.in, &head)) {
        struct exchange *exchange = exchange_begin(link);

        exchange->request.head = head;
        exchange->fault = talk->request.fault;
        exchange_submit(exchange);
        begin_body(&talk->request, &exchange->request.head, false);
    } else if (link->client.ended || link->server.ended || link->server.in.length > 0) {
        /* Such as a 408, which answers nothing. */
        link_end(link, !link->server.cut);
    }
}

/* The server must not take what it has had for a whole request. */
static void refuse_body(struct exchange *exchange, const char *fault)
{
    exchange->fault = fault;
    if (exchange->verdict != VERDICT_PASSED)
        return;
    if (exchange->response.has_head)
        link_end(exchange->link, false);
    else
        exchange_explain(exchange, 400, "refused this request", fault);
    wire_shut(&exchange->link->server, false);
}

/* It starts before the verdict, so that a fault in a short body keeps the head back too. */
static void read_request_body(struct exchange *exchange, struct conversation *talk)
{
    struct http_message *request = &exchange->request;
    struct wire *client = &exchange->link->client;

    if (exchange->verdict == VERDICT_ANSWERED)
        queue_drop(&request->body, request->body.length);
    if (exchange->fault || request->ended || request->body.length >= WIRE_ROOM)
        return;
    http1_read_body(&talk->request, &client->in, request);

    const char *fault = talk->request.fault ?: request_check_trailers(&request->trailers);
    if (fault)
        refuse_body(exchange, fault);
    else if (!request->ended && client->ended)
        link_end(exchange->link, false);
}

static void write_request(struct exchange *exchange)
{
    struct link *link = exchange->link;
    struct http_message *request = &exchange->request;

    /* With no redial, the client sees an idle connection closed, and knows to try again. */
    if (!request->started && (link->server.ended || link->server.in.length > 0)) {
        if (!redial_begin(exchange))
            link_end(link, false);
        return;
    }
    if (!request->started)
        http1_write_request(&link->server.out, &request->head, link->handover.proxy);
    request->started = true;
    if (!wire_is_full(&link->server))
        http1_write_body(&link->server.out, request, request->head.chunked);
    /* A client that has left, or has half closed, is seen to by the server as it would be. */
    if (request->finished && is_drained(&link->client) && !exchange_awaits_tokens(exchange))
        wire_shut(&link->server, true);
}

static void read_response_head(struct exchange *exchange, struct conversation *talk)
{
    struct link *link = exchange->link;
    struct http_message *response = &exchange->response;

    while (!response->has_head && !wire_is_full(&link->client)) {
        if (!http1_read_response(&talk->response, &link->server.in, &response->head)) {
            if (link->server.ended)
                link_end(link, false);
            return;
        }

        const char *fault = talk->response.fault ?: exchange_take_response(exchange);
        if (fault) {
            exchange_explain(exchange, 502, "cannot pass on the server's response", fault);
        } else if (response->head.status < 200 && !response->head.websocket) {
            talk->continued |= response->head.status == 100;
            http1_write_response(&link->client.out, &response->head);
            head_clear(&response->head);
        } else {
            response->has_head = true;
            exchange_heard(exchange)->ended = exchange_has_no_body(exchange);
            begin_body(&talk->response, &response->head, !exchange_has_no_body(exchange));
        }
    }
}

static void read_response_body(struct exchange *exchange, struct conversation *talk)
{
    struct http_message *response = exchange_heard(exchange);
    struct wire *server = &exchange->link->server;

    if (response->body.length >= WIRE_ROOM)
        return;
    http1_read_body(&talk->response, &server->in, response);
    if (response->ended || !(server->ended || talk->response.fault))
        return;
    if (talk->response.stage == BODY_UNTIL_CLOSE && !server->cut)
        response->ended = true;
    else
        talk->response.fault = "it was cut short";
}

/*
 * A server that answers with an error, or with no 100, may not read the body, and would take it
 * for another request.
 */
static bool spurns_body(const struct exchange *exchange, const struct conversation *talk)
{
    const struct http_message *request = &exchange->request;

    if (exchange->verdict == VERDICT_ANSWERED)
        return request->head.expects && !request->ended;
    return !request->finished && exchange->response.has_head &&
           (exchange->response.head.status >= 300 || (request->head.expects && !talk->continued));
}

static bool is_last(const struct exchange *exchange, const struct conversation *talk)
{
    bool out_of_step =
        exchange->verdict == VERDICT_ANSWERED &&
        (exchange->request.started || exchange->link->server.ended || exchange->request.head.old);

    return exchange->fault || out_of_step || exchange->request.head.closes ||
           talk->response.stage == BODY_UNTIL_CLOSE || spurns_body(exchange, talk);
}

static void write_response(struct exchange *exchange, struct conversation *talk)
{
    struct http_message *response = &exchange->response;
    struct head *head = &response->head;
    struct queue *out = &exchange->link->client.out;

    if (!response->started && !head->websocket && !head->closes && is_last(exchange, talk)) {
        head->closes = true;
        fields_remove(&head->fields, FIELD_NAMES("connection", "keep-alive"));
        fields_add(&head->fields, span_of("Connection"), span_of("close"));
    }
    if (!response->started)
        http1_write_response(out, head);
    response->started = true;
    http1_write_body(out, response, head->chunked && !exchange_has_no_body(exchange));
}

static void conclude(struct exchange *exchange, struct conversation *talk)
{
    struct link *link = exchange->link;
    const struct http_message *request = &exchange->request, *response = &exchange->response;
    bool passed = exchange->verdict == VERDICT_PASSED;
    bool has_gone = passed ? request->finished : request->ended;

    if (passed && talk->response.fault) {
        link_end(link, false);
    } else if (response->finished && response->head.websocket) {
        talk->tunnel = true;
    } else if (response->finished && (response->head.closes || has_gone)) {
        if (response->head.closes)
            link_end(link, true);
        exchange_end(exchange);
        *talk = (struct conversation){0};
    }
}

static void advance_exchange(struct exchange *exchange, struct conversation *talk)
{
    struct link *link = exchange->link;

    read_request_body(exchange, talk);
    if (exchange->verdict == VERDICT_PASSED && !exchange_prepare_request(exchange) &&
        exchange->verdict == VERDICT_PASSED) {
        if (exchange->forbidden)
            link_end(link, false);
        return;
    }
    if (link->stage == LINK_OPEN && exchange->verdict == VERDICT_PASSED &&
        !spurns_body(exchange, talk))
        write_request(exchange);
    if (link->stage == LINK_OPEN && exchange->verdict == VERDICT_PASSED)
        read_response_head(exchange, talk);
    if (link->stage != LINK_OPEN || !exchange->response.has_head || wire_is_full(&link->client))
        return;
    if (exchange->verdict == VERDICT_PASSED)
        read_response_body(exchange, talk);

    enum response_state state = exchange_prepare_response(exchange);
    if (state == RESPONSE_READY)
        write_response(exchange, talk);
    if (state == RESPONSE_BROKEN)
        link_end(link, false);
    else
        conclude(exchange, talk);
}

static void carry(struct wire *to, struct wire *from, struct http_message *message)
{
    if (!wire_is_full(to)) {
        message->moved += from->in.length;
        queue_move(&to->out, &from->in, from->in.length);
    }
    if (is_drained(from))
        wire_shut(to, !from->cut);
}

static void carry_screened(struct link *link, struct exchange *exchange)
{
    struct wire *to = &link->client, *from = &link->server;
    size_t before = to->out.length;

    if (wire_is_full(to))
        return;

    const char *fault = screen_carry(exchange->screen, &from->in, &to->out);
    exchange->response.moved += to->out.length - before;
    if (fault) {
        link_report_failure(link, FAILURE_SERVER, fault);
        link_end(link, false);
    } else if (from->ended) {
        queue_drop(&from->in, from->in.length);
        wire_shut(to, !from->cut);
    }
}

static void advance_tunnel(struct link *link)
{
    carry(&link->server, &link->client, &link->exchanges->request);
    if (link->exchanges->screen)
        carry_screened(link, link->exchanges);
    else
        carry(&link->client, &link->server, &link->exchanges->response);
    if (is_drained(&link->server) && (is_drained(&link->client) || link->server.error))
        link_end(link, !link->server.cut);
}

static bool advance(struct link *link)
{
    struct conversation *talk = link->state;
    size_t unread = link->client.in.length + link->server.in.length;
    size_t count = link->exchange_count;

    if (talk->tunnel)
        advance_tunnel(link);
    else if (link->exchanges)
        advance_exchange(link->exchanges, talk);
    else
        await_request(link, talk);
    /* Nobody is left to read the rest. */
    if (link->stage == LINK_OPEN && link->client.shut && link->client.error &&
        !link_awaits_tokens(link))
        link_end(link, false);
    return count != link->exchange_count ||
           unread != link->client.in.length + link->server.in.length;
}

static void *begin(struct link *link)
{
    (void)link;
    return must_allocate(1, sizeof(struct conversation));
}

const struct http_version http1 = {begin, advance, free};
