/* Parses request patterns. What could be meant in two ways is refused, as in any other rule. */
#include "rules/match/request_pattern.h"

#include <ctype.h>
#include <strings.h>

#include "base/array.h"
#include "base/hex.h"
#include "base/memory.h"
#include "base/text.h"
#include "rules/load/value.h"
#include "rules/match/glob.h"
#include "rules/request.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

static const char *const known_methods[] = {
    "get",    "head",     "post",      "put",   "patch", "delete", "options", "connect", "trace",
    "query",  "propfind", "proppatch", "mkcol", "copy",  "move",   "lock",    "unlock",  "link",
    "unlink", "bind",     "unbind",    "purge", "list",  "report", "search",  "merge",
};

static void make_upper(char *text)
{
    for (; *text; text++)
        *text = (char)toupper((unsigned char)*text);
}

/* A server may have methods of its own, so only a near miss is taken for a slip. */
static int check_method(const char *method, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(known_methods); i++)
        if (strcasecmp(method, known_methods[i]) == 0)
            return 0;
    if (text_equal(method, "ANY") || text_equal(method, "ALL"))
        return error_set(error, EINVAL, "write * for every method");

    const char *near = text_suggest(method, known_methods, COUNT_OF(known_methods));
    if (!near || strpbrk(method, "*?\\"))
        return 0;

    AUTO_FREE char *meant = must_copy(near);
    make_upper(meant);
    return error_set(error, EINVAL, "unknown method '%.40s'; did you mean '%s'?", method, meant);
}

static int parse_methods(char *methods, struct error *error)
{
    for (char *at = methods; *at; at++) {
        if (*at == '\\' && ispunct((unsigned char)at[1]))
            at++;
        else if (!isalnum((unsigned char)*at) && !strchr("*?{,}-_", *at))
            return error_set(error, EINVAL,
                             "it does not start with a method; write GET, {GET,HEAD} or *, then a "
                             "space, then the host");
    }
    make_upper(methods);

    AUTO_FREE char *copy = must_copy(methods);
    int result = 0;
    for (char *rest = copy; rest && result == 0;) {
        const char *method = strsep(&rest, "{,}");

        result = *method ? check_method(method, error) : 0;
    }
    return result;
}

static int refuse_url(const char *methods, const char *url, const char *host, struct error *error)
{
    int length = (int)strcspn(host, "/");
    const char *port = memchr(host, ':', (size_t)length)   ? ""
                       : strncasecmp(url, "http:", 5) == 0 ? ":80"
                                                           : ":443";

    return error_set(error, EINVAL, "a rule has no scheme; write %.40s %.*s%s%.80s", methods,
                     length, host, port, host + length);
}

static int check_path(const char *host, const struct request_pattern *pattern, struct error *error)
{
    const char *path = pattern->path;

    if (pattern->host.type == HOST_NETWORK && *host != '[' && !strchr(host, ':') &&
        isdigit((unsigned char)path[1]) && strchr(":/", path[1 + strspn(path + 1, DIGITS)]))
        return error_set(error, EINVAL,
                         "that could be a range or a path; write a range in brackets, as in "
                         "[10.0.0.0/8], or give a port before the path");
    for (const char *at = path; *at; at += *at == '\\' && at[1] ? 2 : 1) {
        if (strchr(BLANKS, *at))
            return error_set(error, EINVAL, "write one path a rule, and %%20 for a space in it");
        if (*at == '#' || (*at == '?' && strchr(at, '=')))
            return error_set(error, EINVAL, "only the path is matched; leave out \"%.40s\"", at);
    }

    AUTO_BUFFER struct buffer plain = {0};
    int result = value_unescape(&plain, path, error);
    return result == 0 && request_path_climbs(buffer_text(&plain))
               ? error_set(error, EINVAL, "no request has \".\" or \"..\" in its path")
               : result;
}

int request_pattern_parse(const char *text, struct request_pattern *out, struct error *error)
{
    size_t length = strcspn(text, BLANKS);
    const char *target = text + length + strspn(text + length, BLANKS);

    if (!*target)
        return error_set(error, EINVAL,
                         "a request is METHOD HOST[:PORT][/PATH], as in GET example.com/docs; "
                         "write * for every method or host");
    out->methods = must_copy_bytes(text, length);

    int result = parse_methods(out->methods, error);
    if (result < 0)
        return result;

    const char *close = *target == '[' ? strchr(target, ']') : NULL;
    const char *slash = strchrnul(close ?: target, '/');
    if (slash > target && text_after(slash - 1, "://"))
        return refuse_url(out->methods, target, slash + strlen("//"), error);

    AUTO_FREE char *host = must_copy_bytes(target, (size_t)(slash - target));
    if (!*host)
        return error_set(error, EINVAL, "the host is missing; write *%.80s for every host", slash);
    if (strpbrk(host, BLANKS))
        return error_set(error, EINVAL,
                         "write several methods as {GET,HEAD}, one host a rule, and no space "
                         "before the path");
    if (text_after(host, "unix:"))
        return error_set(error, EINVAL, "requests on a unix socket are not read; use connect");
    out->path = *slash ? slash : "/";
    return host_parse(host, &out->host, error) ?: check_path(host, out, error);
}

void request_pattern_free(struct request_pattern *pattern)
{
    free(pattern->methods);
}

/* The byte of the "%HH" at `*text`, which is then passed; else -1. `again` undoes "%25HH" too. */
static int take_percent(const char **text, bool again)
{
    int byte = hex_percent_escape(*text);

    if (byte < 0)
        return -1;
    for (*text += 3; again && byte == '%' && hex_number(*text, 2) >= 0; *text += 2)
        byte = hex_number(*text, 2);
    return byte;
}

static void read_path(struct buffer *out, const char *at, enum path_reading reading, bool pattern)
{
    struct error ignored; /* compiling the pattern reports it */
    bool in_parameters = false, again = reading == READ_AGAIN && !pattern;

    while (*at) {
        int byte = take_percent(&at, again);
        bool encoded = byte >= 0;

        if (again && (byte == '?' || byte == '#'))
            return;
        if (!encoded && pattern && *at == '\\')
            byte = glob_read_escape(&at, &ignored);

        bool escaped = byte >= 0;
        if (!escaped)
            byte = (unsigned char)*at++;
        if (reading >= READ_SPLIT && (byte == '/' || (byte == '\\' && (escaped || !pattern)))) {
            byte = '/';
            encoded = escaped = false;
        }
        in_parameters =
            byte == ';' ? reading != READ_AS_SENT : in_parameters && (byte != '/' || encoded);
        if (in_parameters)
            continue;
        if (reading != READ_AS_SENT)
            byte = tolower(byte);
        if (encoded && strchr("/%", byte))
            buffer_format(out, "%%%02x", byte);
        else if (escaped && pattern)
            buffer_format(out, "\\x%02x", byte);
        else
            buffer_add_byte(out, (char)byte);
    }
}

void request_read_path(struct buffer *out, const char *path, enum path_reading reading)
{
    read_path(out, path, reading, false);
}

void request_read_pattern(struct buffer *out, const char *pattern, enum path_reading reading)
{
    read_path(out, pattern, reading, true);
}

bool request_path_climbs(const char *path)
{
    AUTO_BUFFER struct buffer read = {0};

    request_read_path(&read, path, READ_SPLIT);
    buffer_add_byte(&read, '/');
    return strstr(read.data, "/./") || strstr(read.data, "/../");
}
