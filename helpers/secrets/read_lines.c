/* Reads the formats that have a name and a value on a line: INI and its kin, TOML and YAML. */
#include "base/text.h"
#include "helpers/secrets/listing.h"

enum {
    DEEPEST_YAML = 32
};

static const char *next_line(const char *end)
{
    return end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
}

/* NULL unless it closes on its line. */
static const char *after_string(const char *at)
{
    char quote = *at++;

    for (; *at != quote; at++) {
        at += *at == '\\' && quote == '"';
        if (!*at || is_one_of(*at, "\r\n"))
            return NULL;
    }
    return at + 1;
}

static const char *after_long_string(const char *at)
{
    const char quotes[] = {*at, *at, *at, '\0'};

    for (at += 3; *at && !text_after(at, quotes); at++)
        at += *at == '\\' && *quotes == '"' && at[1];
    return *at ? at + strspn(at, quotes + 2) : NULL;
}

/* Where a TOML value ends, before any comment; NULL if something in it stays open. */
static const char *after_brackets(const char *at)
{
    size_t depth = 0;

    while (at && *at && (depth || !is_one_of(*at, "#\r\n"))) {
        if (is_one_of(*at, QUOTES))
            at = at[1] == *at && at[2] == *at ? after_long_string(at) : after_string(at);
        else if (*at == '#')
            at = line_end(at);
        else if (is_one_of(*at++, "[{"))
            depth++;
        else if (depth && is_one_of(at[-1], "]}"))
            depth--;
    }
    return depth ? NULL : at;
}

static bool ends_in_backslash(const char *start, const char *end)
{
    const char *at = end;

    while (at > start && at[-1] == '\\')
        at--;
    return (end - at) % 2;
}

/* Takes in the lines that are indented further. Blank lines and comments may lie between. */
static const char *after_indented(const char *end, size_t indent, const char *comments)
{
    for (const char *line = next_line(end); *line; line = next_line(line_end(line))) {
        const char *text = after_blanks(line);

        if (text == line_end(text) || is_one_of(*text, comments))
            continue;
        if ((size_t)(text - line) <= indent)
            break;
        end = line_end(text);
    }
    return end;
}

static const char *value_end(const struct syntax *syntax, const char *start, size_t indent)
{
    const char *end = line_end(start);

    if (syntax->continues == CONTINUES_IN_BRACKETS)
        return after_brackets(start);
    if (syntax->continues == CONTINUES_INDENTED)
        return after_indented(end, indent, syntax->comments);
    while (syntax->continues == CONTINUES_AFTER_BACKSLASH && *end && ends_in_backslash(start, end))
        end = line_end(next_line(end));
    return end;
}

static bool separates(const struct syntax *syntax, char byte)
{
    return is_one_of(byte == '\t' ? ' ' : byte, syntax->separators);
}

static const char *name_end(const struct syntax *syntax, const char *start)
{
    const char *at = start, *end = line_end(start);

    /* curl's "-uname:password", before which there may be options that take no value. */
    if (text_equal(syntax->format, "curl") && at[0] == '-' && is_letter(at[1])) {
        at += 1 + strspn(at + 1, "sSLfgGiIknNqv");
        return at + is_letter(*at);
    }
    while (at < end && !separates(syntax, *at))
        at = (is_one_of(*at, QUOTES) ? after_string(at) : NULL)
                 ?: at + (*at == '\\' && at + 1 < end ? 2 : 1);
    return at;
}

static const char *read_pair(struct listing *listing, const char *start, size_t indent)
{
    const struct syntax *syntax = listing->syntax;
    const char *separator = name_end(syntax, start), *value = after_blanks(separator);
    struct span name = trimmed(between(start, separator));

    if (!separates(syntax, *separator) && syntax->needs_separator)
        return listing_fail(listing, start, "is not NAME = VALUE");
    value = after_blanks(value + separates(syntax, *value));

    const char *end = value_end(syntax, value, indent);
    if (!end)
        return listing_fail(listing, start, "opens a quote or a bracket that is never closed");
    listing_add(listing, TYPE_PAIR, name, trimmed(between(value, end)),
                *end == '#' ? trimmed(between(start, end)) : between(start, end));
    return end;
}

static const char *read_heading(struct listing *listing, const char *start)
{
    const char *at = start, *end = line_end(start);

    while (at && at < end && *at != ']')
        at = *at == '"' ? after_string(at) : at + 1;
    if (!at || at == end)
        return listing_fail(listing, start, "opens a section that is never closed");

    struct span heading = between(start, at + strspn(at, "]"));
    listing->section = heading;
    at = after_blanks(span_end(heading));
    listing_add(listing, TYPE_HEADING, between(start, start), heading, between(start, at));
    return at;
}

void read_lines(struct listing *listing)
{
    const struct syntax *syntax = listing->syntax;

    for (const char *at = listing->text.start; *at;) {
        const char *text = after_blanks(at);

        if (text == line_end(text))
            at = next_line(text);
        else if (is_one_of(*text, syntax->comments))
            at = listing_add_comment(listing, text);
        else if (*text == '[' && syntax->has_headings)
            at = read_heading(listing, text);
        else
            at = read_pair(listing, text, (size_t)(text - at));
    }
}

/* The keys that the reading is under. */
struct nesting {
    struct {
        size_t indent;
        struct span key;
    } levels[DEEPEST_YAML];
    size_t depth;
};

/* The colon after a key, or NULL if the line is a lone value. */
static const char *yaml_colon(const char *start)
{
    const char *at = is_one_of(*start, QUOTES) ? after_string(start) : start;

    for (; at && *at && !is_one_of(*at, "\r\n") && !is_one_of(*start, "[{"); at++)
        if (*at == ':' && (!at[1] || is_one_of(at[1], BLANKS)))
            return at;
    return NULL;
}

static bool opens_mapping(const char *value, size_t indent)
{
    if (*value == '&')
        value = after_blanks(value + strcspn(value, BLANKS));
    if (value != line_end(value) && *value != '#')
        return false;
    while (*(value += strspn(value, BLANKS)) == '#')
        value = line_end(value);

    const char *line = value;
    while (*value && is_one_of(line[-1], " \t"))
        line--;
    return (size_t)(value - line) <= indent || *value == '-' || yaml_colon(value);
}

static const char *read_yaml_line(struct listing *listing, struct nesting *nesting,
                                  const char *line, const char *start)
{
    while (start[0] == '-' && is_one_of(start[1], " \t"))
        start = after_blanks(start + 1);

    size_t indent = (size_t)(start - line);
    const char *colon = yaml_colon(start), *value = colon ? after_blanks(colon + 1) : start;
    struct span name = trimmed(between(start, colon ?: start));

    if (!colon && !indent && !is_one_of(*start, "-.[]{}"))
        return listing_fail(listing, start, "is not NAME: VALUE");
    while (nesting->depth && nesting->levels[nesting->depth - 1].indent >= indent)
        nesting->depth--;
    listing->section = nesting->depth ? nesting->levels[nesting->depth - 1].key : (struct span){0};
    if (!colon || !opens_mapping(value, indent)) {
        const char *end = after_indented(line_end(value), indent, "#");

        listing_add(listing, TYPE_PAIR, name, trimmed(between(value, end)), between(start, end));
        return end;
    }
    if (nesting->depth == DEEPEST_YAML)
        return listing_fail(listing, start, "is nested too deeply");
    nesting->levels[nesting->depth].indent = indent;
    nesting->levels[nesting->depth++].key = listing->section = name;

    struct span heading = between(start, line_end(value));
    listing_add(listing, TYPE_HEADING, between(start, start), trimmed(heading), heading);
    return span_end(heading);
}

void read_yaml(struct listing *listing)
{
    struct nesting nesting = {0};

    for (const char *line = listing->text.start; *line; line = next_line(line)) {
        const char *text = after_blanks(line);

        line = text == line_end(text) ? text
               : *text == '#'         ? listing_add_comment(listing, text)
                                      : read_yaml_line(listing, &nesting, line, text);
    }
}
