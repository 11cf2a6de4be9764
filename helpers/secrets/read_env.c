/*
 * Reads an env file. dotenv, its ports, Compose and shells differ on where a value ends, so this
 * takes the longest reading: whatever one of them would count as the value is in it.
 */
#include "audit/credential/looks.h"
#include "base/token.h"
#include "helpers/secrets/listing.h"

enum {
    SHORTEST_GENERATED_NAME = 20
};

/* NULL if it is never closed. In single quotes, a backslash escapes to some tools and not to all.
 */
static const char *after_quoted(const char *at)
{
    char quote = *at++;

    for (; *at && *at != quote; at++)
        if (*at == '\\' && at[1] && (quote == '"' || after_blanks(at + 2) != line_end(at + 2)))
            at++;
    return *at ? at + 1 : NULL;
}

static const char *after_continued_lines(const char *at)
{
    for (at = line_end(at); *at && at[-1] == '\\';)
        at = line_end(at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1));
    return at;
}

static const char *comment_in(struct span text)
{
    for (const char *at = text.start; at < span_end(text); at++)
        if (*at == '#' && is_one_of(at[-1], " \t"))
            return at;
    return NULL;
}

static const char *read_value(struct listing *listing, const char *line, struct span name,
                              const char *start)
{
    const char *closed = is_one_of(*start, QUOTES "`") ? after_quoted(start) : start;

    if (!closed)
        return listing_fail(listing, start, "opens a quote that is never closed");

    const char *end = after_continued_lines(closed);
    const char *comment = comment_in(between(closed, line_end(closed)));
    if (closed > start && *closed == '#')
        comment = closed;
    end = comment ?: end;
    listing_add(listing, TYPE_PAIR, name, trimmed(between(start, end)), between(line, end));
    return end;
}

/* A stray line of a key or a token would pass for a name. */
static bool could_be_name(struct span name)
{
    return name.length && !token_length(name.start, name.length) &&
           !(name.length >= SHORTEST_GENERATED_NAME && !span_find(name, '_') &&
             looks_generated(name));
}

static const char *read_assignment(struct listing *listing, const char *line)
{
    bool exports = strncmp(line, "export", 6) == 0 && is_one_of(line[6], " \t");
    const char *start = exports ? after_blanks(line + 6) : line, *at = start;

    while (is_name_byte(*at))
        at++;

    struct span name = between(start, at);
    at = after_blanks(at);
    if (could_be_name(name) && (*at == '=' || (*at == ':' && is_one_of(at[1], " \t"))))
        return read_value(listing, line, name, after_blanks(at + 1));
    /* Docker and shells pass such a variable on from the environment. */
    if (!could_be_name(name) || at != line_end(at) ||
        !(exports || is_made_of(name, is_capital, span_find(name, '_') ? "_0123456789" : "")))
        return listing_fail(listing, line, "is not NAME=VALUE");
    listing_add(listing, TYPE_PAIR, name, between(at, at), between(line, at));
    return at;
}

void read_env(struct listing *listing)
{
    bool is_ini = listing->syntax->has_headings;

    for (const char *at = listing->text.start; *(at += strspn(at, BLANKS));) {
        struct span line = trimmed(between(at, line_end(at)));

        if (*at == '#' || (is_ini && *at == ';')) {
            at = listing_add_comment(listing, at);
        } else if (is_ini && *at == '[' && span_end(line)[-1] == ']' &&
                   is_made_of(line, is_name_byte, "[] ")) {
            listing_add(listing, TYPE_HEADING, between(at, at), listing->section = line, line);
            at = span_end(line);
        } else {
            at = read_assignment(listing, at);
        }
    }
}
