/* Reads HTTP/1.1 into messages. */
#include "helpers/http/http1_read.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/memory.h"
#include "helpers/http/protocol.h"

enum {
    LONGEST_CHUNK_LINE = 4096,
    MOST_SIZE_DIGITS = 15,
};

/* Takes what comes before `mark`, and the mark. With no mark, it takes all. */
static struct span take_until(struct span *text, char mark)
{
    struct span part = {text->start, 0};

    while (part.length < text->length && text->start[part.length] != mark)
        part.length++;

    size_t taken = part.length + (part.length < text->length);
    *text = (struct span){text->start + taken, text->length - taken};
    return part;
}

/* A bare LF ends a line too. That is safe, since each line is written anew. */
static struct span take_line(struct span *text)
{
    struct span line = take_until(text, '\n');

    line.length -= line.length > 0 && line.start[line.length - 1] == '\r';
    return line;
}

/* The lines up to and with the first empty one, once they are all there. */
static bool find_block(struct http1_reader *reader, const struct queue *in, struct span *block)
{
    const char *bytes = queue_front(in), *end = bytes + MIN(in->length, LONGEST_HEAD);

    for (const char *at = bytes + reader->searched; (at = memchr(at, '\n', (size_t)(end - at)));
         at++) {
        const char *line_end = at - (at > bytes && at[-1] == '\r');

        if (line_end == bytes || line_end[-1] == '\n') {
            *block = (struct span){bytes, (size_t)(at + 1 - bytes)};
            reader->searched = 0;
            return true;
        }
    }
    reader->searched = (size_t)(end - bytes);
    if (in->length >= LONGEST_HEAD)
        reader->fault = "its head is longer than 64 KiB";
    return false;
}

static const char *read_fields(struct span block, struct fields *fields)
{
    const char *fault = NULL;

    for (struct span line; !fault && (line = take_line(&block)).length > 0;) {
        if (isblank((unsigned char)*line.start))
            return "a header is folded over two lines";
        if (!memchr(line.start, ':', line.length))
            return "a header has no colon";

        struct span name = take_until(&line, ':');
        fault = fields_add(fields, name, line);
    }
    return fault;
}

static bool read_version(struct span text, struct head *head)
{
    head->old = span_equal(text, "HTTP/1.0");
    return head->old || span_equal(text, "HTTP/1.1");
}

static bool has_control(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (iscntrl((unsigned char)text.start[i]) && text.start[i] != '\t')
            return true;
    return false;
}

static const char *read_request_line(struct span line, struct head *head)
{
    bool clean = !has_control(line);
    struct span method = take_until(&line, ' '), target = take_until(&line, ' ');

    if (!is_token(method))
        return "it is not HTTP";
    head->method = must_copy_bytes(method.start, method.length);
    head->target = must_copy_bytes(target.start, target.length);
    return clean && read_version(line, head) ? NULL : "its first line is malformed";
}

static const char *read_status_line(struct span line, struct head *head)
{
    struct span version = take_until(&line, ' '), code = take_until(&line, ' ');

    if (!read_version(version, head) || code.length != 3 || has_control(line) ||
        strspn(code.start, "0123456789") != 3 || *code.start == '0')
        return "its first line is malformed";
    head->status = (int)strtol(code.start, NULL, 10);
    head->phrase = must_copy_bytes(line.start, line.length);
    return NULL;
}

static bool read_head(struct http1_reader *reader, struct queue *in, struct head *head,
                      const char *(*read_first_line)(struct span line, struct head *head))
{
    struct span block;

    /* Some peers put a line break after a body. */
    while (in->length > 0 && (*queue_front(in) == '\r' || *queue_front(in) == '\n'))
        queue_drop(in, 1);
    if (!find_block(reader, in, &block))
        return reader->fault;

    size_t length = block.length;
    reader->fault = read_first_line(take_line(&block), head);
    reader->fault = reader->fault ?: read_fields(block, &head->fields);
    head->closes = fields_list(&head->fields, "connection", "close") ||
                   (head->old && !fields_list(&head->fields, "connection", "keep-alive"));
    queue_drop(in, length);
    return true;
}

/* What is not HTTP may never send an empty line, so it is found out by its first. */
bool http1_read_request(struct http1_reader *reader, struct queue *in, struct head *head)
{
    if (read_head(reader, in, head, read_request_line))
        return true;

    struct span text = {queue_front(in), in->length};
    if (text.length > 0 && !isalpha((unsigned char)*text.start)) {
        reader->fault = "it is not HTTP";
    } else if (memchr(text.start, '\n', text.length)) {
        reader->fault = read_request_line(take_line(&text), head);
        if (!reader->fault)
            head_clear(head);
    }
    return reader->fault;
}

bool http1_read_response(struct http1_reader *reader, struct queue *in, struct head *head)
{
    return read_head(reader, in, head, read_status_line);
}

/* Here a line must end in CRLF, since where it ends decides what is data. */
static bool take_chunk_line(struct http1_reader *reader, struct queue *in, struct span *line)
{
    struct span text = {queue_front(in), MIN(in->length, LONGEST_CHUNK_LINE)};
    const char *end = memchr(text.start, '\n', text.length);

    if (end ? end == text.start || end[-1] != '\r' : text.length == LONGEST_CHUNK_LINE)
        reader->fault = "a chunk is malformed";
    if (!end || reader->fault)
        return false;
    *line = take_line(&text);
    queue_drop(in, line->length + 2);
    return true;
}

/* Extensions are dropped. */
static void read_chunk_size(struct http1_reader *reader, struct span line)
{
    size_t digits = strspn(line.start, "0123456789abcdefABCDEF");
    char after = line.start[digits + strspn(line.start + digits, " \t")];

    reader->left = strtoull(digits ? line.start : "", NULL, 16);
    reader->stage = reader->left ? BODY_CHUNK : BODY_TRAILERS;
    if (digits == 0 || digits > MOST_SIZE_DIGITS || has_control(line) ||
        (after != ';' && after != '\r'))
        reader->fault = "a chunk is malformed";
}

/* Returns whether to go on. */
static bool read_some(struct http1_reader *reader, struct queue *in, struct http_message *message)
{
    size_t length = MIN(in->length, reader->left);
    struct span text;

    switch (reader->stage) {
    case BODY_UNTIL_CLOSE:
        queue_move(&message->body, in, in->length);
        return false;
    case BODY_COUNTED:
    case BODY_CHUNK:
        queue_move(&message->body, in, length);
        reader->left -= length;
        if (reader->left > 0)
            return false;
        message->ended = reader->stage == BODY_COUNTED;
        reader->stage = BODY_CHUNK_END;
        return true;
    case BODY_CHUNK_END:
        if (!take_chunk_line(reader, in, &text))
            return false;
        reader->fault = text.length > 0 ? "a chunk is longer than it says" : NULL;
        reader->stage = BODY_CHUNK_SIZE;
        return true;
    case BODY_CHUNK_SIZE:
        if (!take_chunk_line(reader, in, &text))
            return false;
        read_chunk_size(reader, text);
        return true;
    case BODY_TRAILERS:
        if (!find_block(reader, in, &text))
            return false;
        reader->fault = read_fields(text, &message->trailers);
        message->ended = !reader->fault;
        queue_drop(in, text.length);
    }
    return false;
}

void http1_read_body(struct http1_reader *reader, struct queue *in, struct http_message *message)
{
    while (!message->ended && !reader->fault && read_some(reader, in, message))
        continue;
}
