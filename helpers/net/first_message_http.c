/*
 * Finds the host in the head of an HTTP request (RFC 9112). Whether it is HTTP at all is decided as
 * loosely as a server might; the request is then read strictly. What falls between is malformed.
 */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "helpers/net/first_message_parts.h"

static const char http2_preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

struct authority {
    char host[FIRST_MESSAGE_HOST_SIZE]; /* empty if there is none */
    int port;                           /* -1 if there is none */
};

struct request_head {
    bool tunnel;
    struct authority target;
    bool has_host;
    struct authority host;
    bool has_content_length;
    int64_t content_length;
    bool has_transfer_encoding;
};

static bool is_token(uint8_t byte)
{
    return byte && (isalnum(byte) || strchr("!#$%&'*+-.^_`|~", byte));
}

static bool is_scheme(uint8_t byte)
{
    return isalnum(byte) || byte == '+' || byte == '-' || byte == '.';
}

static bool is_visible(uint8_t byte)
{
    return byte > ' ' && byte != 0x7f;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static bool is_field_text(uint8_t byte)
{
    return is_visible(byte) || is_blank(byte);
}

/* Python's servers read a line as Latin-1, and split it at any of Unicode's spaces. */
static bool is_space(uint8_t byte)
{
    return isspace(byte) || (byte >= 0x1c && byte <= 0x1f) || byte == 0x85 || byte == 0xa0;
}

static bool is_within_line(uint8_t byte)
{
    return byte != '\n' && byte != '\0';
}

/* The bytes up to the first that is among `stops`, or is a NUL. */
static struct packet_cursor take_until(struct packet_cursor *text, const char *stops)
{
    size_t length = 0;

    while (length < text->left && !strchr(stops, text->at[length]))
        length++;
    return cursor_take(text, length);
}

static bool is_exactly(struct packet_cursor text, const char *word)
{
    return cursor_skip(&text, word) && text.left == 0;
}

static bool starts_in_any_case(struct packet_cursor text, const char *word)
{
    return text.left >= strlen(word) && strncasecmp((const char *)text.at, word, strlen(word)) == 0;
}

static bool is_in_any_case(struct packet_cursor text, const char *word)
{
    return text.left == strlen(word) && starts_in_any_case(text, word);
}

/* -1 unless the text is all digits and at most `most`. */
static int64_t read_decimal(struct packet_cursor text, int64_t most)
{
    int64_t number = 0;

    for (size_t i = 0; i < text.left; i++) {
        int digit = text.at[i] - '0';

        if (digit < 0 || digit > 9 || number > (most - digit) / 10)
            return -1;
        number = number * 10 + digit;
    }
    return text.left > 0 ? number : -1;
}

/* "host" or "host:port". Userinfo is refused, since parsers differ on where it ends. */
static bool read_authority(struct packet_cursor text, struct authority *authority)
{
    if (cursor_skip(&text, "[")) {
        if (!first_message_ipv6(take_until(&text, "]"), authority->host) ||
            !cursor_skip(&text, "]"))
            return false;
    } else if (!first_message_name_or_ipv4(take_until(&text, ":"), authority->host)) {
        return false;
    }
    authority->port = -1;
    if (!cursor_skip(&text, ":") || text.left == 0)
        return text.left == 0;
    authority->port = (int)read_decimal(text, UINT16_MAX);
    return authority->port > 0;
}

static int port_of_scheme(struct packet_cursor scheme)
{
    static const struct {
        const char *name;
        int port;
    } schemes[] = {{"http", 80}, {"https", 443}, {"ws", 80}, {"wss", 443}, {"ftp", 21}};

    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (is_in_any_case(scheme, schemes[i].name))
            return schemes[i].port;
    return -1;
}

static bool read_url(struct packet_cursor url, struct authority *authority)
{
    struct packet_cursor scheme = cursor_while(&url, is_scheme);

    if (scheme.left == 0 || !cursor_skip(&url, "://"))
        return false;

    /* To a parser that looks only for the slash, http://a?@b/ names b. */
    struct packet_cursor before_path = take_until(&url, "/");
    if (memchr(before_path.at, '@', before_path.left) ||
        !read_authority(take_until(&before_path, "?"), authority))
        return false;
    if (authority->port < 0)
        authority->port = port_of_scheme(scheme);
    return authority->port > 0;
}

static bool read_request_line(struct packet_cursor line, struct request_head *request)
{
    struct packet_cursor method = cursor_while(&line, is_token);

    if (method.left == 0 || !cursor_skip(&line, " "))
        return false;

    struct packet_cursor target = cursor_while(&line, is_visible);
    if (!is_exactly(line, " HTTP/1.1") && !is_exactly(line, " HTTP/1.0"))
        return false;
    if (is_in_any_case(method, "CONNECT")) {
        /* Only some proxies would take "connect" for a tunnel. */
        request->tunnel = is_exactly(method, "CONNECT");
        return request->tunnel && read_authority(target, &request->target) &&
               request->target.port > 0;
    }
    return is_exactly(target, "*") || cursor_skip(&target, "/") ||
           read_url(target, &request->target);
}

static bool read_host(struct packet_cursor value, struct request_head *request)
{
    if (request->has_host)
        return false;
    request->has_host = true;
    return value.left == 0 || read_authority(value, &request->host);
}

static bool read_content_length(struct packet_cursor value, struct request_head *request)
{
    int64_t length = read_decimal(value, INT64_MAX);

    if (length < 0 || (request->has_content_length && length != request->content_length))
        return false;
    request->has_content_length = true;
    request->content_length = length;
    return true;
}

/* A folded line has no name, and a space before the colon ends the name too soon. */
static bool read_field(struct packet_cursor line, struct request_head *request)
{
    struct packet_cursor name = cursor_while(&line, is_token);

    if (name.left == 0 || !cursor_skip(&line, ":"))
        return false;
    cursor_while(&line, is_blank);
    while (line.left > 0 && is_blank(line.at[line.left - 1]))
        line.left--;

    if (is_in_any_case(name, "Host"))
        return read_host(line, request);
    if (is_in_any_case(name, "Content-Length"))
        return read_content_length(line, request);
    if (is_in_any_case(name, "Transfer-Encoding"))
        request->has_transfer_encoding = true;
    return true;
}

static bool is_consistent(const struct request_head *request)
{
    if (request->has_content_length && request->has_transfer_encoding)
        return false;
    if (!request->target.host[0] || !request->has_host)
        return true;
    return text_equal(request->target.host, request->host.host) &&
           (request->host.port < 0 || request->host.port == request->target.port);
}

static enum first_message_result describe(const struct request_head *request, size_t length,
                                          struct first_message *parsed)
{
    const struct authority *named = request->target.host[0] ? &request->target : &request->host;

    memcpy(parsed->host, named->host, sizeof(parsed->host));
    parsed->port = request->target.port;
    parsed->tunnel = request->tunnel;
    parsed->length = length;
    parsed->body = request->has_transfer_encoding ? -1 : request->content_length;
    return named->host[0] ? FIRST_MESSAGE_NAMED : FIRST_MESSAGE_NAMELESS;
}

static enum first_message_result read_head(struct packet_cursor input, struct first_message *parsed)
{
    struct request_head request = {.target.port = -1, .host.port = -1};
    size_t available = input.left;

    while (cursor_skip(&input, "\r\n"))
        continue;
    for (bool first = true;; first = false) {
        struct packet_cursor line = cursor_while(&input, is_field_text);

        if (input.left == 0 || is_exactly(input, "\r"))
            return FIRST_MESSAGE_INCOMPLETE;
        if (!cursor_skip(&input, "\r\n"))
            return FIRST_MESSAGE_MALFORMED;
        if (line.left == 0)
            break;
        if (!(first ? read_request_line : read_field)(line, &request))
            return FIRST_MESSAGE_MALFORMED;
    }
    if (!is_consistent(&request))
        return FIRST_MESSAGE_MALFORMED;
    return describe(&request, available - input.left, parsed);
}

static bool mentions_version(struct packet_cursor line)
{
    while (line.left > 0)
        if (is_space((uint8_t)cursor_number(&line, 1)) && starts_in_any_case(line, "HTTP/"))
            return true;
    return false;
}

/*
 * HTTP/0.9 has no version, and some servers read headers after it while others do not. Only its
 * method and target tell it from "CWD /" or Redis's "GET key".
 */
static bool is_versionless_request(struct packet_cursor method, struct packet_cursor rest)
{
    static const char *const methods[] = {"GET",   "HEAD",    "POST",  "PUT",    "DELETE",
                                          "PATCH", "OPTIONS", "TRACE", "CONNECT"};
    struct authority authority;
    bool known = false;

    for (size_t i = 0; i < COUNT_OF(methods); i++)
        known = known || is_exactly(method, methods[i]);
    cursor_while(&rest, is_space);

    struct packet_cursor target = cursor_while(&rest, is_visible);
    if (is_exactly(method, "CONNECT") && read_authority(target, &authority))
        return true;
    if (cursor_skip(&target, "/"))
        return known;
    cursor_while(&target, is_scheme);
    return known && cursor_skip(&target, "://");
}

enum first_message_result first_message_read_http(struct packet_cursor input,
                                                  struct first_message *parsed)
{
    struct packet_cursor rest = input;

    if (cursor_skip(&rest, http2_preface)) {
        parsed->length = strlen(http2_preface);
        parsed->body = -1;
        return FIRST_MESSAGE_NAMELESS;
    }
    if (input.left < strlen(http2_preface) && memcmp(input.at, http2_preface, input.left) == 0)
        return FIRST_MESSAGE_INCOMPLETE;

    cursor_while(&rest, is_space);
    struct packet_cursor method = cursor_while(&rest, is_token);
    if (rest.left > 0 && (method.left == 0 || !is_space(rest.at[0])))
        return FIRST_MESSAGE_OTHER;

    /* A NUL ends the wait too: git's request has no newline. */
    struct packet_cursor line = cursor_while(&rest, is_within_line);
    if (rest.left == 0)
        return FIRST_MESSAGE_INCOMPLETE;
    if (mentions_version(line))
        return read_head(input, parsed);
    return is_versionless_request(method, line) ? FIRST_MESSAGE_MALFORMED : FIRST_MESSAGE_OTHER;
}

bool first_message_grants_tunnel(const uint8_t *bytes, size_t length)
{
    return length > 9 && memcmp(bytes, "HTTP/1.", 7) == 0 && bytes[9] == '2';
}
