/* The one spelling of a request's path and query. */
#include "helpers/http/target.h"

#include <ctype.h>
#include <strings.h>

#include "base/hex.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/http/protocol.h"

enum {
    MOST_DECODINGS = 3 /* a path may pass a few servers, each of which undoes one layer */
};

/* Undoes one layer of escapes in place. False if that gives a control character, where it ends. */
static bool decode(char *path)
{
    char *out = path;
    const char *at = path;

    while (*at) {
        int escaped = hex_percent_escape(at);

        if (escaped >= 0 && iscntrl(escaped))
            break;
        *out++ = (char)(escaped < 0 ? *at : escaped);
        at += escaped < 0 ? 1 : 3;
    }

    bool is_whole = !*at;
    *out = '\0';
    return is_whole;
}

/* Some servers drop what follows ";" in a segment, or spaces at its end, and then see the dots. */
static bool has_dot_segment(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/.")); at++) {
        const char *end = at + (at[2] == '.' ? 3 : 2);

        end += strspn(end, " ");
        if (!*end || strchr("/;?#", *end))
            return true;
    }
    return false;
}

/* A lax decoder takes these for ASCII, such as "." and "/". */
static bool has_overlong_character(const char *path)
{
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool continues = (at[1] & 0xc0) == 0x80;

        if (((*at == 0xc0 || *at == 0xc1) && at[1]) ||
            (continues && at[1] == 0x80 && (*at == 0xe0 || *at == 0xf0)))
            return true;
    }
    return false;
}

static const char *check_readings(const char *canonical)
{
    AUTO_FREE char *path = must_copy(canonical);

    for (int i = 0; i < MOST_DECODINGS; i++) {
        if (!decode(path))
            return "its path holds an escaped control character";
        if (strchr(path, '\\'))
            return "its path holds a backslash";
        if (has_dot_segment(path))
            return "its path has a \".\" or \"..\" in it";
        if (has_overlong_character(path))
            return "its path holds overlong UTF-8";
    }
    return NULL;
}

static const char *add_path(const char *path, size_t length, struct buffer *out)
{
    for (const char *at = path; at < path + length;) {
        int escaped = hex_percent_escape(at), byte = escaped < 0 ? (unsigned char)*at : escaped;
        bool unreserved = isalnum(byte) || (byte && strchr("-._~", byte));

        if (*at == '%' && escaped < 0)
            return "its path has a malformed escape";
        if (!isascii(byte) || (escaped >= 0 && !unreserved))
            buffer_format(out, "%%%02X", (unsigned)byte);
        else
            buffer_add_byte(out, (char)byte);
        at += escaped < 0 ? 1 : 3;
    }
    return check_readings(buffer_text(out));
}

const char *target_make_canonical(const char *target, struct buffer *out)
{
    if (*target != '/')
        return "its target is not a path";
    /* A server that parses it as a URL would take what follows "//" for a host, and drop it. */
    target += strspn(target, "/") - 1;
    for (const char *at = target; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == ' ' || *at == '#')
            return "its target holds a space, a \"#\" or a control character";

    size_t path_length = strcspn(target, "?");
    const char *fault = add_path(target, path_length, out);
    /* Some servers take U+0085 or U+00A0 for a space, at which the target would end. */
    for (const char *at = target + path_length; *at; at++) {
        if (isascii(*at))
            buffer_add_byte(out, *at);
        else
            buffer_format(out, "%%%02X", (unsigned char)*at);
    }
    return fault ?: out->length > LONGEST_TARGET ? "its target is longer than 32 KiB" : NULL;
}

/* PHP drops the spaces before a name, and reads a dot in it as "_". */
static bool is_method_parameter(const char *name)
{
    name += strspn(name, " +");
    return strcasecmp(name, "_method") == 0 || strcasecmp(name, ".method") == 0 ||
           strcasecmp(name, "$httpMethod") == 0 || strcasecmp(name, "x-http-method-override") == 0;
}

bool target_overrides_method(const char *target, const char *method)
{
    AUTO_FREE char *query = must_copy(strchrnul(target, '?'));

    for (char *rest = *query ? query + 1 : NULL, *value; (value = strsep(&rest, "&;"));) {
        char *name = strsep(&value, "=");

        decode(name);
        if (value && is_method_parameter(name) && strcasecmp(value, method) != 0)
            return true;
    }
    return false;
}
