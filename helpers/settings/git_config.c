/*
 * Reads git's settings syntax, as git-config(1) gives it. What git accepts but its other
 * implementations might read differently, a NUL or a stray carriage return, counts as unparsed.
 */
#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/settings/settings.h"

struct parser {
    const char *next, *end;
    bool ended;
    struct buffer key; /* the section and its dot, and then the name */
    size_t section_length;
    struct buffer value;
};

/* The end of the text reads as the end of a line. */
static char take(struct parser *parser)
{
    parser->ended = parser->next == parser->end;
    if (parser->ended)
        return '\n';
    if (text_after(parser->next, "\r\n"))
        parser->next++;
    return *parser->next++;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '-';
}

static void add_lower(struct buffer *out, char c)
{
    buffer_add_byte(out, (char)tolower((unsigned char)c));
}

static char skip_line(struct parser *parser)
{
    while (take(parser) != '\n')
        continue;
    return '\n';
}

static bool read_subsection(struct parser *parser)
{
    char c;

    while (is_blank(c = take(parser)))
        continue;
    if (c != '"')
        return false;
    buffer_add_byte(&parser->key, '.');
    while ((c = take(parser)) != '"') {
        if (c == '\\')
            c = take(parser);
        if (c == '\n')
            return false;
        buffer_add_byte(&parser->key, c);
    }
    return take(parser) == ']';
}

static bool read_section(struct parser *parser)
{
    char c;

    buffer_truncate(&parser->key, 0);
    while (is_in_name(c = take(parser)) || c == '.')
        add_lower(&parser->key, c);
    if (is_blank(c) ? !read_subsection(parser) : c != ']')
        return false;
    buffer_add_byte(&parser->key, '.');
    parser->section_length = parser->key.length;
    return parser->section_length > 1;
}

static bool read_escape(struct parser *parser)
{
    static const char written[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
    char c = take(parser);
    const char *found = c ? strchr(written, c) : NULL;

    if (found)
        buffer_add_byte(&parser->value, meant[found - written]);
    return found || c == '\n';
}

static bool read_value(struct parser *parser)
{
    bool quoted = false;
    size_t kept = 0; /* the length without blanks at the end */

    for (char c; (c = take(parser)) != '\n';) {
        if (!quoted && (c == '#' || c == ';') && skip_line(parser))
            break;
        if (!quoted && is_blank(c)) {
            buffer_add(&parser->value, &c, kept ? 1 : 0);
            continue;
        }
        if (c == '"')
            quoted = !quoted;
        else if (c != '\\')
            buffer_add_byte(&parser->value, c);
        else if (!read_escape(parser))
            return false;
        kept = parser->value.length;
    }
    buffer_truncate(&parser->value, kept);
    return !quoted;
}

static bool read_setting(struct parser *parser, char c, struct buffer *out)
{
    buffer_truncate(&parser->key, parser->section_length);
    buffer_truncate(&parser->value, 0);
    for (; is_in_name(c); c = take(parser))
        add_lower(&parser->key, c);
    while (c == ' ' || c == '\t')
        c = take(parser);
    if (c == '\n')
        buffer_add_text(&parser->value, "true");
    else if (c != '=' || !read_value(parser))
        return false;
    git_key_review(buffer_text(&parser->key), buffer_text(&parser->value), out);
    return true;
}

static bool read_all(struct parser *parser, struct buffer *out)
{
    for (char c = take(parser); !parser->ended; c = take(parser)) {
        if (c == '#' || c == ';')
            c = skip_line(parser);
        if (c == '\n' || is_blank(c))
            continue;
        if (c == '[' ? !read_section(parser)
                     : !isalpha((unsigned char)c) || !read_setting(parser, c, out))
            return false;
    }
    return true;
}

static void report_unparsed(struct field text, const char *at, const char *problem,
                            struct buffer *out)
{
    size_t line = 1;

    for (const char *c = text.data; c < at; c++)
        line += *c == '\n';

    AUTO_FREE char *where = must_format("line %zu %s", line, problem);
    settings_report(out, SETTING_UNPARSED, "", where);
}

void git_config_review(struct field text, struct buffer *out)
{
    struct parser parser = {.next = text_after(text.data, BYTE_ORDER_MARK) ?: text.data,
                            .end = text.data + text.length};

    if (!read_all(&parser, out))
        report_unparsed(text, parser.next - 1, "is not in git's syntax", out);
    for (const char *c = text.data; c < parser.end; c++) {
        if (!*c || (*c == '\r' && c[1] != '\n')) {
            report_unparsed(text, c, *c ? "has a stray carriage return" : "has a NUL byte", out);
            break;
        }
    }
    buffer_free(&parser.key);
    buffer_free(&parser.value);
}
