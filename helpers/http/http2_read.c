/* Reads HTTP/2 into messages. nghttp2 has checked each against RFC 9113, section 8. */
#include "base/memory.h"
#include "helpers/http/http2.h"

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct side *side = context;

    if (!side->faces_client || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (side->link->exchange_count < MOST_REQUESTS)
        exchange_begin(side->link)->client.id = frame->hd.stream_id;
    else
        nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
    return 0;
}

static const char *take_pseudo_field(struct head *head, struct span name, struct span value)
{
    char **part = span_equal(name, ":method")      ? &head->method
                  : span_equal(name, ":scheme")    ? &head->scheme
                  : span_equal(name, ":authority") ? &head->authority
                  : span_equal(name, ":path")      ? &head->target
                                                   : NULL;

    if (span_equal(name, ":status"))
        head->status = (int)strtol(value.start, NULL, 10);
    else if (!part || *part || strlen(value.start) != value.length)
        return "a pseudo-header is malformed";
    else
        *part = must_copy(value.start);
    return NULL;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, frame->hd.stream_id);
    struct span key = {(const char *)name, name_length}, text = {(const char *)value, value_length};

    (void)session, (void)flags;
    if (!exchange || (!side->faces_client && exchange->verdict != VERDICT_PASSED))
        return 0;

    struct http_message *message = side_incoming(side, exchange);
    const char *fault = message->has_head
                            ? fields_add(&side_heard(side, exchange)->trailers, key, text)
                        : *name == ':' ? take_pseudo_field(&message->head, key, text)
                                       : fields_add(&message->head.fields, key, text);
    if (!side->faces_client)
        return fault ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
    exchange->fault = exchange->fault ?: fault;
    return 0;
}

/* A server's is left out, as clients do. */
static int on_invalid_header(nghttp2_session *session, const nghttp2_frame *frame,
                             const uint8_t *name, size_t name_length, const uint8_t *value,
                             size_t value_length, uint8_t flags, void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, frame->hd.stream_id);

    (void)session, (void)name, (void)name_length, (void)value, (void)value_length, (void)flags;
    if (exchange && side->faces_client)
        exchange->fault = exchange->fault ?: "a header is malformed";
    return 0;
}

/* nghttp2 resets the stream, so all that is left is to have it recorded. */
static int on_invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int error,
                            void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, frame->hd.stream_id);

    (void)session, (void)error;
    if (!exchange || !side->faces_client)
        return 0;
    exchange->fault = exchange->fault ?: "it breaks the rules of HTTP/2";
    if (exchange->verdict == VERDICT_UNSOUGHT)
        exchange_submit(exchange);
    return 0;
}

static void take_request_headers(struct exchange *exchange)
{
    if (exchange->verdict == VERDICT_UNSOUGHT)
        exchange_submit(exchange);
    else
        exchange->fault = exchange->fault ?: request_check_trailers(&exchange->request.trailers);
}

static void take_response_headers(struct side *server, struct exchange *exchange)
{
    struct http_message *response = &exchange->response;

    if (response->has_head)
        return;

    const char *fault = exchange_take_response(exchange);
    if (fault) {
        exchange_explain(exchange, 502, "cannot pass on the server's response", fault);
    } else if (response->head.status < 200) {
        http2_write_interim(side_opposite(server), exchange);
        head_clear(&response->head);
    } else {
        response->has_head = true;
    }
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, frame->hd.stream_id);
    bool is_headers = frame->hd.type == NGHTTP2_HEADERS;

    (void)session;
    side->greeted |= frame->hd.type == NGHTTP2_SETTINGS;
    side->leaving |= frame->hd.type == NGHTTP2_GOAWAY && !side->faces_client;
    if (!exchange || (!is_headers && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (is_headers && side->faces_client)
        take_request_headers(exchange);
    else if (is_headers)
        take_response_headers(side, exchange);
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        side_heard(side, exchange)->ended = true;
    return 0;
}

/* Only a stream's own window waits for the other side, so one that is stuck holds up no other. */
static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t length, void *context)
{
    struct side *side = context;
    struct exchange *exchange = side_find(side, stream);

    (void)flags;
    nghttp2_session_consume_connection(session, length);
    if (exchange && (side->faces_client || exchange->verdict == VERDICT_PASSED))
        queue_add(&side_heard(side, exchange)->body, bytes, length);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t error, void *context)
{
    struct exchange *exchange = side_find(context, id);

    (void)session;
    if (exchange) {
        side_stream(context, exchange)->closed = true;
        side_stream(context, exchange)->error = error;
    }
    return 0;
}

void http2_set_readers(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
}
