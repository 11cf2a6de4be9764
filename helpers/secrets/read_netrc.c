/* Reads a netrc. Each entry is a secret as a whole: with its login alone, curl would still try. */
#include "helpers/secrets/listing.h"

struct netrc_entry {
    const char *start, *end;
    struct span host, password;
};

static struct span next_word(const char **from)
{
    const char *start = *from + strspn(*from, BLANKS), *at = start;
    bool is_quoted = *at == '"';

    for (at += is_quoted; *at && (is_quoted ? *at != '"' : !is_one_of(*at, BLANKS)); at++)
        at += is_quoted && *at == '\\' && at[1];
    *from = at + strcspn(at, BLANKS);
    return between(start, *from);
}

/* Only comments lie between its end and `next`. */
static void close_entry(struct listing *listing, const struct netrc_entry *entry, const char *next)
{
    struct span whole = between(entry->start, entry->end);

    if (!entry->start)
        return;
    listing_add(listing, TYPE_PAIR, entry->host, whole, whole);
    if (!listing->problem)
        listing_add_secret(listing, listing->setting_count - 1, SECRET_SETTING,
                           entry->password.length ? unquoted(entry->password) : whole, entry->host);
    for (const char *at = entry->end; (at += strspn(at, BLANKS)) < next;)
        at = listing_add_comment(listing, at);
}

/* A macro goes on to the next empty line. */
static const char *after_macro(const char *at)
{
    return strstr(at, "\n\n") ?: strstr(at, "\r\n\r\n") ?: strchr(at, '\0');
}

void read_netrc(struct listing *listing)
{
    struct netrc_entry entry = {0};
    const char *at = listing->text.start;

    for (struct span word; (word = next_word(&at)).length;) {
        if (*word.start == '#') {
            at = entry.start ? line_end(word.start) : listing_add_comment(listing, word.start);
            continue;
        }
        if (is_listed(word, "machine default")) {
            close_entry(listing, &entry, word.start);
            entry = (struct netrc_entry){.start = word.start};
            entry.host = is_listed(word, "machine") ? unquoted(next_word(&at)) : between(at, at);
        } else if (!entry.start) {
            at = listing_fail(listing, word.start, "is in no machine's entry");
        } else if (is_listed(word, "macdef")) {
            at = after_macro(at);
        } else if (is_listed(word, "password")) {
            entry.password = next_word(&at);
        } else if (is_listed(word, "login user account")) {
            next_word(&at);
        }
        entry.end = at;
    }
    close_entry(listing, &entry, span_end(listing->text));
}
