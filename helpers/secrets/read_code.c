/*
 * Reads settings that are a list of options or a script. Nothing can be left out of those without
 * breaking what is around it, so a secret there gets a placeholder.
 */
#include "base/text.h"
#include "helpers/secrets/listing.h"

static const char *word_end(const char *at)
{
    for (char quote = 0; *at && !is_one_of(*at, quote ? "\r\n" : BLANKS); at++)
        if (quote ? *at == quote : is_one_of(*at, QUOTES))
            quote = quote ? 0 : *at;
    return at;
}

/* "--remote_header=NAME=VALUE" and its like, which may have a blank for the first "=". */
static struct span header_value(struct span before, struct span word)
{
    const char *option = span_search(word, "_header="), *end = span_end(word);
    bool follows_option = before.length > strlen("_header") &&
                          text_after(span_end(before) - strlen("_header"), "_header");
    const char *name = option ? option + strlen("_header=") : follows_option ? word.start : end;
    const char *equals = span_find(between(name, end), '=');

    if (!equals)
        return (struct span){0};
    return unquoted(
        between(equals + 1, end - (is_one_of(end[-1], QUOTES) && !is_one_of(equals[1], QUOTES))));
}

void read_bazelrc(struct listing *listing)
{
    struct span word = {0};

    for (const char *at = listing->text.start; !listing->problem && *(at += strspn(at, BLANKS));) {
        if (*at == '#') {
            at = listing_add_comment(listing, at);
            continue;
        }

        struct span before = word;
        word = between(at, word_end(at));

        struct span header = header_value(before, word);
        listing_add(listing, TYPE_PAIR, between(at, at), word, word);
        if (header.length && !listing->problem)
            listing_add_secret(listing, listing->setting_count - 1, SECRET_VALUE, header,
                               (struct span){0});
        at = span_end(word);
    }
}

/* Each word is NAME=VALUE, perhaps all in quotes. Returns where they end. */
static const char *read_variables(struct listing *listing, const char *at)
{
    while (*(at = after_blanks(at)) && !is_one_of(*at, "#\r\n")) {
        const char *end = word_end(at);
        struct span word = unquoted(between(at, end));
        const char *equals = span_find(word, '=');

        if (equals)
            listing_add(listing, TYPE_PAIR, between(word.start, equals),
                        between(equals + 1, span_end(word)), word);
        at = end + (end == at);
    }
    return at;
}

/* Only variables, commands and comments can hold a secret. The rest only sounds as if it did. */
void read_ssh_config(struct listing *listing)
{
    for (const char *at = listing->text.start; *(at += strspn(at, BLANKS)); at = line_end(at)) {
        struct span key = between(at, at + strcspn(at, BLANKS "=#"));

        at = span_end(key) + strspn(span_end(key), " \t=");
        if (has_word(key, "setenv")) {
            at = read_variables(listing, at);
        } else if (has_word(key, "command") || has_word(key, "match")) {
            struct span command = between(at, line_end(at));

            listing_add(listing, TYPE_PAIR, between(at, at), command, command);
            continue;
        }
        if (*(at += strcspn(at, "#\r\n")) == '#')
            listing_add_comment(listing, at);
    }
}

/* The text between the quotes, or nothing at all if they are never closed. */
static struct span string_at(const char *start, const char **after)
{
    bool is_long = start[1] == *start && start[2] == *start;
    size_t width = is_long ? 3 : 1;

    for (const char *at = start + width; *at && (is_long || !is_one_of(*at, "\r\n")); at++) {
        if (strncmp(at, start, width) == 0) {
            *after = at + width;
            return between(start + width, at);
        }
        at += *at == '\\' && at[1];
    }
    return (struct span){0};
}

/*
 * Groovy and Kotlin. A string is a setting, named by the word before it, or by the string before it
 * as in setProperty("http.proxyPassword", "X"). One that is built from a variable has no name.
 */
static const char *read_string(struct listing *listing, const char *at, struct span *name)
{
    const char *after;
    struct span text = string_at(at, &after);

    if (!text.start)
        return listing_add_comment(listing, at);

    bool is_built = *at == '"' && *text.start == '$';
    listing_add(listing, TYPE_PAIR, is_built ? between(at, at) : *name, text, between(at, after));
    *name = is_one_of(*after_blanks(after), ",:]") ? text : between(after, after);
    return after;
}

void read_script(struct listing *listing)
{
    struct span name = between(listing->text.start, listing->text.start);

    for (const char *at = listing->text.start; *at;) {
        const char *start = at;

        if (text_after(at, "//") || text_after(at, "/*") || text_after(at, "* ")) {
            at = listing_add_comment(listing, at);
        } else if (is_one_of(*at, QUOTES)) {
            at = read_string(listing, at, &name);
        } else if (is_alphanumeric(*at++)) {
            while (is_alphanumeric(*at) || *at == '_')
                at++;
            name = between(start, at);
        }
    }
}

/* For a script in which any word may be a secret, or fetch one: all of it is left out. */
void read_blank(struct listing *listing)
{
    struct span all = trimmed(listing->text);

    if (!all.length)
        return;
    listing_add(listing, TYPE_PAIR, between(all.start, all.start), all, all);
    listing_add_secret(listing, 0, SECRET_SETTING, all, (struct span){0});
}
