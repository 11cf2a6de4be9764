/* Writes messages as HTTP/1.1. */
#include "helpers/http/http1_write.h"

#include <inttypes.h>

static void write_field(struct queue *out, const char *name, const char *value)
{
    queue_add_text(out, name);
    queue_add_text(out, ": ");
    queue_add_text(out, value);
    queue_add_text(out, "\r\n");
}

static void write_fields(struct queue *out, const struct fields *fields)
{
    FOR_EACH_FIELD(name, value, fields)
    write_field(out, name, value);
}

static void end_head(struct queue *out, const struct head *head)
{
    if (head->chunked)
        write_field(out, "Transfer-Encoding", "chunked");
    else if (head->has_length)
        queue_format(out, "Content-Length: %" PRIu64 "\r\n", head->length);
    queue_add_text(out, "\r\n");
}

void http1_write_request(struct queue *out, const struct head *head, bool proxy)
{
    queue_format(out, "%s ", head->method);
    if (proxy) {
        queue_add_text(out, "http://");
        queue_add_text(out, head->authority);
    }
    queue_add_text(out, proxy && *head->target == '*' ? "" : head->target);
    queue_format(out, " HTTP/1.%d\r\n", !head->old);
    write_field(out, "Host", head->authority);
    write_fields(out, &head->fields);
    if (head->websocket)
        queue_add_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (head->closes || head->old)
        write_field(out, "Connection", head->closes ? "close" : "keep-alive");
    end_head(out, head);
}

void http1_write_response(struct queue *out, const struct head *head)
{
    queue_format(out, "HTTP/1.%d %d ", !head->old, head->status);
    queue_add_text(out, head->phrase);
    queue_add_text(out, "\r\n");
    write_fields(out, &head->fields);
    end_head(out, head);
}

void http1_write_body(struct queue *out, struct http_message *message, bool chunked)
{
    size_t length = message->body.length;

    if (length > 0 && chunked)
        queue_format(out, "%zx\r\n", length);
    queue_move(out, &message->body, length);
    message->moved += length;
    if (length > 0 && chunked)
        queue_add_text(out, "\r\n");
    if (message->ended && !message->finished && chunked) {
        queue_add_text(out, "0\r\n");
        write_fields(out, &message->trailers);
        queue_add_text(out, "\r\n");
    }
    message->finished = message->ended;
}
