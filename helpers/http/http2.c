/*
 * A link that speaks HTTP/2. Each side has a session of its own, so no frame passes from one to the
 * other: only messages do, and how a stream ended.
 */
#include "helpers/http/http2.h"

#include <malloc.h>

#include "base/array.h"
#include "base/memory.h"
#include "helpers/http/redial.h"

enum {
    STREAM_WINDOW = 256 << 10,
    CONNECTION_WINDOW = 64 << 20,
};

struct sides {
    struct side client, server;
};

struct exchange *side_find(const struct side *side, int32_t stream)
{
    struct exchange *exchange = stream > 0 ? side->link->exchanges : NULL;

    while (exchange && side_stream(side, exchange)->id != stream)
        exchange = exchange->next;
    return exchange;
}

struct side *side_opposite(const struct side *side)
{
    struct sides *sides = side->link->state;

    return side->faces_client ? &sides->server : &sides->client;
}

/* nghttp2 keeps every head that it cannot send yet, so its memory counts as the link's. */
static void *reallocate(void *old, size_t size, void *context)
{
    struct link *link = context;

    link->state_size -= malloc_usable_size(old);

    void *memory = must_resize(old, size ?: 1, 1);
    link->state_size += malloc_usable_size(memory);
    return memory;
}

static void *allocate(size_t size, void *link)
{
    return reallocate(NULL, size, link);
}

static void *allocate_zeroed(size_t count, size_t size, void *link)
{
    void *memory = must_allocate(count, size);

    ((struct link *)link)->state_size += malloc_usable_size(memory);
    return memory;
}

static void release(void *memory, void *link)
{
    ((struct link *)link)->state_size -= malloc_usable_size(memory);
    free(memory);
}

static void open_session(struct side *side)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, LONGEST_HEAD},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
    };
    nghttp2_mem memory = {side->link, allocate, release, allocate_zeroed, reallocate};
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;

    if (nghttp2_session_callbacks_new(&callbacks) < 0 || nghttp2_option_new(&options) < 0)
        abort();
    http2_set_readers(callbacks);
    http2_set_writers(callbacks);
    nghttp2_option_set_no_auto_window_update(options, true);
    nghttp2_option_set_no_closed_streams(options, true);
    nghttp2_option_set_max_send_header_block_length(options, 2 * (size_t)LONGEST_HEAD);
    if ((side->faces_client ? nghttp2_session_server_new3 : nghttp2_session_client_new3)(
            &side->session, callbacks, side, options, &memory) < 0)
        abort();
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    /* The last setting is only for a client to send. */
    nghttp2_submit_settings(side->session, 0, settings, COUNT_OF(settings) - side->faces_client);
    nghttp2_session_set_local_window_size(side->session, 0, 0, CONNECTION_WINDOW);
}

static void *begin(struct link *link)
{
    struct sides *sides = must_allocate(1, sizeof *sides);

    sides->client = (struct side){link, &link->client, .faces_client = true};
    sides->server = (struct side){link, .wire = &link->server};
    open_session(&sides->client);
    open_session(&sides->server);
    return sides;
}

static void end(void *state)
{
    struct sides *sides = state;

    nghttp2_session_del(sides->client.session);
    nghttp2_session_del(sides->server.session);
    free(sides);
}

static bool receive(struct side *side)
{
    struct queue *in = &side->wire->in;
    size_t length = in->length;

    if (side->dead)
        return false;
    if (length > 0 &&
        nghttp2_session_mem_recv(side->session, (const uint8_t *)queue_front(in), length) < 0) {
        link_report_failure(side->link, side->faces_client ? FAILURE_REFUSED : FAILURE_SERVER,
                            side->faces_client ? "it breaks the rules of HTTP/2"
                                               : "the server breaks the rules of HTTP/2");
        side->dead = true;
    }
    queue_drop(in, length);
    side->dead |= side->wire->ended || (!nghttp2_session_want_read(side->session) &&
                                        !nghttp2_session_want_write(side->session));
    return length > 0 || side->dead;
}

static bool transmit(struct side *side)
{
    size_t before = side->wire->out.length;
    const uint8_t *bytes;

    while (!side->dead && !wire_is_full(side->wire)) {
        ssize_t length = nghttp2_session_mem_send(side->session, &bytes);

        side->dead = length < 0;
        if (length <= 0)
            break;
        queue_add(&side->wire->out, bytes, (size_t)length);
    }
    return side->wire->out.length > before;
}

static void reset(struct side *side, struct http2_stream *stream, uint32_t error)
{
    if (stream->id > 0 && !stream->closed)
        nghttp2_submit_rst_stream(side->session, 0, stream->id, error);
    stream->closed = true;
}

/* Without TLS to agree on it, the server may speak HTTP/1.1, and take a frame for a request. */
static bool can_send(const struct side *server)
{
    return server->greeted || server->link->handover.tls;
}

/* Only if the old connection has nothing more to give. */
static bool redial(struct side *server, struct exchange *exchange)
{
    struct link *link = server->link;

    for (const struct exchange *each = link->exchanges; each; each = each->next)
        if (each->server.id > 0 && !each->server.closed)
            return false;
    if (!redial_begin(exchange))
        return false;
    for (struct exchange *each = link->exchanges; each; each = each->next)
        each->server.id = 0;
    nghttp2_session_del(server->session);
    *server = (struct side){link, .wire = &link->server};
    open_session(server);
    return true;
}

static void tend_request(struct sides *sides, struct exchange *exchange)
{
    struct http_message *request = &exchange->request;
    struct side *server = &sides->server;

    if (exchange->verdict == VERDICT_PASSED && exchange->fault && !exchange->response.started)
        exchange_explain(exchange, 400, "refused this request", exchange->fault);

    bool is_held = exchange->verdict == VERDICT_PASSED && !exchange_prepare_request(exchange);
    if (exchange->verdict == VERDICT_ANSWERED || exchange->forbidden)
        reset(server, &exchange->server, NGHTTP2_CANCEL);
    if (exchange->verdict == VERDICT_PASSED && exchange->forbidden)
        reset(&sides->client, &exchange->client, NGHTTP2_CANCEL);
    if (exchange->verdict < VERDICT_PASSED || is_held)
        return;
    if (!exchange->server.closed && !request->started && (server->dead || server->leaving) &&
        redial(server, exchange))
        return;
    /* The client may safely repeat what the server never had, and does so on a new connection. */
    if (!exchange->server.closed && (server->dead || (server->leaving && !request->started))) {
        exchange->server.closed = true;
        exchange->server.error = request->started ? NGHTTP2_INTERNAL_ERROR : NGHTTP2_REFUSED_STREAM;
    }
    if (exchange->server.closed) {
        if (request->body.length > 0)
            nghttp2_session_consume_stream(sides->client.session, exchange->client.id,
                                           request->body.length);
        queue_free(&request->body);
    } else if (can_send(server)) {
        http2_write(server, exchange);
    }
}

static enum response_state prepare_response(struct side *server, struct exchange *exchange)
{
    size_t unread = exchange_heard(exchange)->body.length;
    enum response_state state = exchange_prepare_response(exchange);

    if (exchange->screen && !exchange->server.closed && unread > 0)
        nghttp2_session_consume_stream(server->session, exchange->server.id,
                                       unread - exchange_heard(exchange)->body.length);
    return state;
}

static void tend_response(struct sides *sides, struct exchange *exchange)
{
    const struct http_message *response = &exchange->response;

    if (exchange->client.closed)
        return;

    enum response_state state = prepare_response(&sides->server, exchange);
    bool is_cut = exchange->server.closed && !exchange_heard(exchange)->ended;
    /* What came before a reset is passed on first. */
    if (is_cut &&
        (state != RESPONSE_READY || (exchange->client.deferred && !response->body.length)))
        reset(&sides->client, &exchange->client, exchange->server.error);
    else if (state == RESPONSE_BROKEN)
        reset(&sides->client, &exchange->client, NGHTTP2_INTERNAL_ERROR);
    else if (state == RESPONSE_READY)
        http2_write(&sides->client, exchange);
}

/* Returns whether the exchange has ended. */
static bool tend(struct sides *sides, struct exchange *exchange)
{
    bool is_abandoned = exchange->client.closed && !exchange->response.finished;

    if (!is_abandoned) {
        tend_request(sides, exchange);
        tend_response(sides, exchange);
    } else if (exchange_awaits_tokens(exchange)) {
        tend_request(sides, exchange);
        prepare_response(&sides->server, exchange);
    }
    if (exchange_awaits_tokens(exchange))
        return false;
    /* It counts until its verdict, or a client could pile up questions by resetting streams. */
    if (!exchange->client.closed || exchange->verdict == VERDICT_AWAITED)
        return false;
    if (exchange->response.finished && exchange->request.ended && !exchange->server.closed)
        return false;
    reset(&sides->server, &exchange->server, exchange->client.error ?: NGHTTP2_CANCEL);
    exchange_end(exchange);
    return true;
}

static bool advance(struct link *link)
{
    struct sides *sides = link->state;
    struct side *client = &sides->client, *server = &sides->server;
    bool changed = receive(client);

    if (!wire_is_full(&link->client))
        changed |= receive(server);
    if ((server->leaving || server->dead) && !client->leaving) {
        client->leaving = true;
        nghttp2_submit_goaway(client->session, 0,
                              nghttp2_session_get_last_proc_stream_id(client->session),
                              NGHTTP2_NO_ERROR, NULL, 0);
    }
    for (struct exchange *each = link->exchanges, *next; each; each = next) {
        next = each->next;
        changed |= tend(sides, each);
    }
    if (link->stage == LINK_OPEN)
        changed |= transmit(server);
    changed |= transmit(client);
    if (link->stage == LINK_OPEN && (client->dead || link->client.shut) &&
        !link_awaits_tokens(link))
        link_end(link, true);
    return changed;
}

const struct http_version http2 = {begin, advance, end};
