/* Gives a request's head the one form in which it is judged and sent. */
#include "helpers/http/request.h"

#include <ctype.h>

#include "base/array.h"
#include "base/text.h"
#include "helpers/http/target.h"
#include "helpers/net/first_message_parts.h"

/* Frameworks let these stand in for what was judged. */
static const struct override {
    const char *name;
    enum {
        OF_METHOD,
        OF_TARGET,
        OF_HOST
    } part;
} overrides[] = {
    {"x-http-method-override", OF_METHOD},
    {"x-http-method", OF_METHOD},
    {"x-method-override", OF_METHOD},
    {"x-forwarded-method", OF_METHOD},
    {"x-original-method", OF_METHOD},
    {"x-forwarded-uri", OF_TARGET},
    {"x-original-uri", OF_TARGET},
    {"x-original-url", OF_TARGET},
    {"x-rewrite-url", OF_TARGET},
    {"x-forwarded-host", OF_HOST},
    {"x-host", OF_HOST},
    {"x-http-host-override", OF_HOST},
    {"x-original-host", OF_HOST},
};

/* CGI, and all that descends from it, gives every mark in a name one spelling. */
static bool is_read_as(const char *name, const char *meant)
{
    for (; *meant; name++, meant++)
        if (*meant == '-' ? !ispunct((unsigned char)*name) : (*name | ' ') != *meant)
            return false;
    return !*name;
}

static const struct override *find_override(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        if (is_read_as(name, overrides[i].name))
            return &overrides[i];
    return NULL;
}

static const char *check_overrides(const struct head *head)
{
    const char *const judged[] = {head->method, head->target, head->authority};

    FOR_EACH_FIELD(name, value, &head->fields)
    {
        const struct override *override = find_override(name);

        if ((override && !text_equal(value, judged[override->part])) ||
            (same_word(name, "forwarded") && strcasestr(value, "host=")))
            return "a header names another method, path or host than the request does";
        if (is_read_as(name, "content-length") || is_read_as(name, "transfer-encoding"))
            return "a header could be taken for its length";
    }
    return target_overrides_method(head->target, head->method)
               ? "its query names another method than the request does"
               : NULL;
}

const char *request_check_trailers(const struct fields *trailers)
{
    FOR_EACH_FIELD(name, value, trailers)
    if (find_override(name) || same_word(name, "host") || same_word(name, "forwarded") ||
        same_word(name, "authorization") || same_word(name, "cookie") ||
        is_read_as(name, "content-length") || is_read_as(name, "transfer-encoding"))
        return "a trailer belongs in the head";
    return NULL;
}

static const char *check_method(const char *method)
{
    size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_");

    if (length == 0 || length > LONGEST_METHOD || method[length])
        return "its method is not a word in capitals";
    if (text_equal(method, "CONNECT") || text_equal(method, "PRI"))
        return "it asks for a tunnel, in which no request could be judged";
    return NULL;
}

/* HOST[:PORT]. The port is -1 if there is none. */
static bool read_authority(const char *text, struct http_origin *out)
{
    bool bracketed = *text == '[';
    size_t length = strcspn(text + bracketed, bracketed ? "]" : ":");
    struct packet_cursor host = cursor_over(text + bracketed, length);
    const char *rest = text + bracketed + length;

    if (bracketed ? *rest++ != ']' || !first_message_ipv6(host, out->host)
                  : !first_message_name_or_ipv4(host, out->host))
        return false;
    out->port = -1;
    if (!*rest)
        return true;

    size_t digits = strspn(rest + 1, "0123456789");
    if (*rest != ':' || digits == 0 || digits > 5 || rest[1 + digits])
        return false;
    out->port = (int)strtol(rest + 1, NULL, 10);
    return out->port > 0 && out->port <= UINT16_MAX;
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

/* Splits a whole URL into the three parts that HTTP/2 has. */
static void split_url(struct head *head)
{
    const char *mark = strstr(head->target, "://");

    if (*head->target == '/' || !mark || head->scheme || head->authority)
        return;

    const char *authority = mark + 3, *rest = authority + strcspn(authority, "/?");
    head->scheme = must_copy_bytes(head->target, (size_t)(mark - head->target));
    head->authority = must_copy_bytes(authority, (size_t)(rest - authority));
    replace(&head->target, must_format("%s%s", *rest == '/' ? "" : "/", rest));
}

static bool agrees(const struct http_origin *named, const char *host, int port)
{
    return text_equal(named->host, host) && (named->port < 0 || named->port == port);
}

static const char *settle_origin(struct head *head, const struct handover *handover,
                                 struct http_origin *origin)
{
    const char *host = fields_find(&head->fields, "host");
    const char *scheme = handover->tls ? "https" : "http";
    struct http_origin named, also;

    if (head->scheme && !same_word(head->scheme, scheme))
        return "its scheme is not that of the connection";
    if (handover->proxy && !head->authority)
        return "a request to a proxy must give a whole URL";
    if (fields_count(&head->fields, "host") > 1)
        return "it names two hosts";
    if (!head->authority && !host)
        return "it names no host";
    if (!read_authority(head->authority ?: host, &named) || (host && !read_authority(host, &also)))
        return "its host is malformed";
    if (!*handover->host)
        memcpy(origin->host, named.host, sizeof origin->host);
    if (handover->proxy)
        origin->port = named.port < 0 ? 80 : named.port;
    if (!agrees(&named, origin->host, origin->port) ||
        (host && !agrees(&also, origin->host, origin->port)))
        return "it names another host or port than the connection is to";

    AUTO_BUFFER struct buffer authority = {0};
    buffer_format(&authority, strchr(named.host, ':') ? "[%s]" : "%s", named.host);
    if (named.port >= 0)
        buffer_format(&authority, ":%d", named.port);
    replace(&head->authority, buffer_take(&authority));
    replace(&head->scheme, must_copy(scheme));
    return NULL;
}

static const char *settle_target(struct head *head)
{
    AUTO_BUFFER struct buffer target = {0};

    if (text_equal(head->target, "*") && text_equal(head->method, "OPTIONS"))
        return NULL;

    const char *fault = target_make_canonical(head->target, &target);
    if (!fault)
        replace(&head->target, buffer_take(&target));
    return fault;
}

static bool takes_body(const char *method)
{
    return text_equal(method, "POST") || text_equal(method, "PUT") || text_equal(method, "PATCH");
}

/* An upgrade to anything but a WebSocket is left out, and the request is answered as it stands. */
static void settle_connection(struct head *head)
{
    struct fields *fields = &head->fields;
    bool has_body = head->chunked || head->length > 0;

    head->websocket = !head->old && !has_body && text_equal(head->method, "GET") &&
                      fields_list(fields, "connection", "upgrade") &&
                      fields_list(fields, "upgrade", "websocket");
    head->expects = fields_list(fields, "expect", "100-continue");
    /* A server that looks for no body would take it for the next request. */
    head->closes |= has_body && !takes_body(head->method);
    fields_remove(fields, FIELD_NAMES("host", "connection", "keep-alive", "proxy-connection",
                                      "upgrade", "http2-settings"));
}

const char *request_make_canonical(struct head *head, const struct handover *handover,
                                   struct http_origin *origin)
{
    const char *fault = check_method(head->method ?: "");

    if (fault || !head->target)
        return fault ?: "its target is not a path";
    split_url(head);
    fault = settle_origin(head, handover, origin) ?: settle_target(head);
    fault = fault ?: head_take_framing(head) ?: check_overrides(head);
    if (!fault)
        settle_connection(head);
    return fault;
}
