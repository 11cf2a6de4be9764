/* What the two halves of HTTP/2 share. The helper is a server to the client, and the reverse. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "helpers/http/exchange.h"

struct side {
    struct link *link;
    struct wire *wire;
    nghttp2_session *session;
    bool faces_client;
    bool greeted; /* the peer's settings have come */
    bool leaving; /* it has been told to go away, or has said so */
    bool dead;
};

/* NULL if it has ended. Streams are looked up by number, so no callback can meet a stale pointer.
 */
struct exchange *side_find(const struct side *side, int32_t stream);

static inline struct http2_stream *side_stream(const struct side *side, struct exchange *exchange)
{
    return side->faces_client ? &exchange->client : &exchange->server;
}

static inline struct http_message *side_incoming(const struct side *side, struct exchange *exchange)
{
    return side->faces_client ? &exchange->request : &exchange->response;
}

/* For its body, its trailers and its end. */
static inline struct http_message *side_heard(const struct side *side, struct exchange *exchange)
{
    return side->faces_client ? &exchange->request : exchange_heard(exchange);
}

static inline struct http_message *side_outgoing(const struct side *side, struct exchange *exchange)
{
    return side->faces_client ? &exchange->response : &exchange->request;
}

struct side *side_opposite(const struct side *side);

/* http2_read.c: frames into messages. */
void http2_set_readers(nghttp2_session_callbacks *callbacks);

/* http2_write.c: messages into frames. */
void http2_set_writers(nghttp2_session_callbacks *callbacks);
/* Starts the exchange's message to that side, or lets it go on if there is more of it. */
void http2_write(struct side *side, struct exchange *exchange);
void http2_write_interim(struct side *client, struct exchange *exchange);
