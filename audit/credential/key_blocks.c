/*
 * The bodies of private keys in PEM form, whether their lines are divided by line breaks, by "\n"
 * or into arguments. Anyone can print the first line, so only words that could be a key's go.
 */
#include <sys/param.h>

#include "audit/credential/search.h"
#include "base/text.h"

enum {
    SHORTEST_LINE = 16,
    LONGEST_OPENING = sizeof "-----BEGIN ENCRYPTED PRIVATE KEY-----",
};

static bool is_body_byte(char byte)
{
    return is_alphanumeric(byte) || is_one_of(byte, "+/=_-");
}

/* Steps over what may lie between two lines. */
static const char *next_word(const char *at)
{
    while (is_one_of(*at, BLANKS QUOTES ",\\"))
        at += *at == '\\' && is_one_of(at[1], "nr") ? 2 : 1;
    return at;
}

static const char *after_opening(const struct argument *argument, const char *from)
{
    for (const char *at = from; (at = strchr(at, '-')); at++) {
        const char *name = at;

        if (strncmp(at, "-----", strlen("-----")) != 0)
            continue;
        while (at - name < LONGEST_OPENING && (is_capital(byte_before(argument, name)) ||
                                               is_one_of(byte_before(argument, name), " 12")))
            name--;

        struct span label = between(name, at);
        bool is_private = memmem(name, label.length, "PRIVATE KEY", strlen("PRIVATE KEY"));
        if (is_private && !span_starts(label, "END"))
            return at + strlen("-----");
    }
    return NULL;
}

/* An unquoted $KEY makes an argument of each word of its first line. */
static bool ends_split_opening(const struct search *search, const struct argument *argument)
{
    static const char ending[] = "PRIVATE\0KEY-----";
    size_t length = MIN((size_t)(argument->end + 1 - search->list.start), LONGEST_OPENING);
    const char *line = argument->end + 1 - length;

    return length >= sizeof ending &&
           memcmp(line + length - sizeof ending, ending, sizeof ending) == 0 &&
           !memmem(line, length, "-----END", strlen("-----END"));
}

static bool is_body(const struct search *search, struct span word)
{
    if (looks_like_path(word) || looks_like_option(word))
        return false;
    if (search->key == IN_INTERRUPTED_KEY)
        return word.length >= SHORTEST_LINE && looks_generated(word);
    if (search->key == AT_KEY && word.length < SHORTEST_LINE &&
        is_made_of(word, is_letter, "_-/") && !text_after(next_word(span_end(word)), "-----END"))
        return false;
    return word.length >= SHORTEST_LINE || !is_made_of(word, is_small, "-_/");
}

/* Returns where the block ends, or the argument. */
static const char *hide_body(struct search *search, const char *at)
{
    for (const char *body = NULL; *(at = next_word(at));) {
        const char *start = at;

        while (is_body_byte(*at) && !text_after(at, "-----END"))
            at++;

        struct span word = between(start, at);
        if (*at == ':' && is_listed(word, "Proc-Type DEK-Info Version Comment")) {
            at += strcspn(at, "\n\\");
        } else if (word.length && is_body(search, word) && !is_one_of(*at, ".(")) {
            /* Lines with only a break between them make one mask. */
            if (body && start - body == 1 && *body == '\n')
                search->hidden[body - search->list.start] = true;
            search_hide(search, word);
            body = at;
            if (search->key == AT_KEY)
                search->key = IN_KEY;
        } else if (!word.length && *at == '-') {
            search->key = OUTSIDE_KEY;
            return at;
        } else {
            search->key = IN_INTERRUPTED_KEY;
            at += !word.length;
        }
    }
    return at;
}

void find_key_blocks(struct search *search, const struct argument *argument)
{
    const char *at = argument->start;

    if (search->key != OUTSIDE_KEY)
        at = hide_body(search, at);
    while ((at = after_opening(argument, at))) {
        search->key = AT_KEY;
        at = hide_body(search, at);
    }
    if (ends_split_opening(search, argument))
        search->key = AT_KEY;
}
