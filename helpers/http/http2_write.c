/* Writes messages as HTTP/2. */
#include <inttypes.h>
#include <sys/param.h>

#include "helpers/http/http2.h"

enum {
    FRAME_HEADER = 9,
    OWN_FIELDS = 7, /* the pseudo-headers, a length, Accept-Encoding and Accept */
    BULK = 256 << 10,
    WIDE_WINDOW = 4 << 20,
    MOST_WIDE = 4,
};

/* nghttp2 copies the texts when it is given the list. */
struct field_list {
    nghttp2_nv items[MOST_FIELDS + OWN_FIELDS];
    size_t count;
    char status[sizeof "-2147483648"], length[sizeof "18446744073709551615"];
};

static void add(struct field_list *list, const char *name, const char *value)
{
    list->items[list->count++] =
        (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void add_all(struct field_list *list, const struct fields *fields)
{
    FOR_EACH_FIELD(name, value, fields)
    add(list, name, value);
}

static void list_head(struct field_list *list, const struct head *head)
{
    list->count = 0;
    if (head->method) {
        add(list, ":method", head->method);
        add(list, ":scheme", head->scheme);
        add(list, ":authority", head->authority);
        add(list, ":path", head->target);
    } else {
        snprintf(list->status, sizeof list->status, "%d", head->status);
        add(list, ":status", list->status);
    }
    add_all(list, &head->fields);
    if (head->has_length) {
        snprintf(list->length, sizeof list->length, "%" PRIu64, head->length);
        add(list, "content-length", list->length);
    }
}

static ssize_t measure_data(nghttp2_session *session, int32_t id, uint8_t *unused, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, id);

    (void)unused, (void)source;
    if (!exchange || (!side->faces_client && exchange->fault))
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;

    struct http_message *message = side_outgoing(side, exchange);
    size_t length = MIN(room, message->body.length);
    if (length == 0 && !message->ended) {
        side_stream(side, exchange)->deferred = true;
        return NGHTTP2_ERR_DEFERRED;
    }
    *flags = NGHTTP2_DATA_FLAG_NO_COPY;
    if (length < message->body.length || !message->ended)
        return (ssize_t)length;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (message->trailers.count > 0) {
        struct field_list list = {0};

        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        add_all(&list, &message->trailers);
        nghttp2_submit_trailer(session, id, list.items, list.count);
    }
    return (ssize_t)length;
}

/* A distant peer needs a large window. Only a few streams that have shown their size get one. */
static void widen(struct side *source, struct exchange *exchange)
{
    struct http2_stream *stream = side_stream(source, exchange);
    size_t wide = 0;

    if (stream->wide || side_incoming(source, exchange)->moved < BULK)
        return;
    for (const struct exchange *each = source->link->exchanges; each; each = each->next)
        wide += each->client.wide || each->server.wide;
    stream->wide = wide < MOST_WIDE;
    if (stream->wide)
        nghttp2_session_set_local_window_size(source->session, 0, stream->id, WIDE_WINDOW);
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *header,
                     size_t length, nghttp2_data_source *unused, void *context)
{
    struct side *side = context, *source = side_opposite(side);
    struct exchange *exchange = side_find(side, frame->hd.stream_id);
    struct http_message *message = side_outgoing(side, exchange);

    (void)session, (void)unused;
    queue_add(&side->wire->out, header, FRAME_HEADER);
    queue_move(&side->wire->out, &message->body, length);
    message->moved += length;
    if (exchange->verdict == VERDICT_PASSED && !side_stream(source, exchange)->closed) {
        /* What passes a screen was consumed as it went in, and may have another length now. */
        if (!exchange->screen || source->faces_client)
            nghttp2_session_consume_stream(source->session, side_stream(source, exchange)->id,
                                           length);
        widen(source, exchange);
    }
    return wire_is_full(side->wire) ? NGHTTP2_ERR_PAUSE : 0;
}

static int on_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct exchange *exchange = side_find(context, frame->hd.stream_id);

    (void)session;
    if (exchange && (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        side_outgoing(context, exchange)->finished = true;
    return 0;
}

/* The client would otherwise wait for ever for a head that is too large to send. */
static int on_not_sent(nghttp2_session *session, const nghttp2_frame *frame, int error,
                       void *context)
{
    if (frame->hd.type == NGHTTP2_HEADERS && error == NGHTTP2_ERR_FRAME_SIZE_ERROR &&
        ((struct side *)context)->faces_client)
        nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

void http2_set_writers(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_not_sent);
}

static void start(struct side *side, struct http2_stream *stream, struct http_message *message)
{
    static const nghttp2_data_provider provider = {.read_callback = measure_data};
    bool is_bare = message->ended && message->body.length == 0 && message->trailers.count == 0;
    const nghttp2_data_provider *body = is_bare ? NULL : &provider;
    struct field_list list;

    message->started = true;
    list_head(&list, &message->head);
    if (side->faces_client) {
        nghttp2_submit_response(side->session, stream->id, list.items, list.count, body);
        return;
    }
    stream->id = nghttp2_submit_request(side->session, NULL, list.items, list.count, body, NULL);
    if (stream->id < 0)
        *stream = (struct http2_stream){.closed = true, .error = NGHTTP2_REFUSED_STREAM};
}

void http2_write(struct side *side, struct exchange *exchange)
{
    struct http_message *message = side_outgoing(side, exchange);
    struct http2_stream *stream = side_stream(side, exchange);

    if (!message->started) {
        start(side, stream, message);
    } else if (stream->deferred && (message->body.length > 0 || message->ended)) {
        stream->deferred = false;
        nghttp2_session_resume_data(side->session, stream->id);
    }
    queue_rest(&message->body);
}

void http2_write_interim(struct side *client, struct exchange *exchange)
{
    struct field_list list;

    list_head(&list, &exchange->response.head);
    nghttp2_submit_headers(client->session, 0, exchange->client.id, NULL, list.items, list.count,
                           NULL);
}
