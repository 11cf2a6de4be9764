/* Where a value ends. */
#include "audit/credential/value.h"

#include "base/text.h"

const char value_schemes[] = "bearer basic token digest negotiate ntlm apikey api-key key bot "
                             "oauth ssws splunk dpop jwt sharedkey genieKey";

static bool starts_code(const char *at)
{
    return *at == '`' || (at[0] == '$' && at[1] == '(');
}

static struct span paid(struct search *search, const char *start, const char *end)
{
    return between(start, search_spend(search, between(start, end)) ? end : start);
}

static struct span up_to(struct search *search, const char *at, const char *ends)
{
    const char *end = at;

    while (search->credit > 0 && *end && !is_one_of(*end, ends) && !starts_code(end))
        end++;
    return paid(search, at, end);
}

/* The quote that opens a string at `at`, past any escapes and a prefix such as b or $; or NULL. */
static const char *opening_quote(const char *at)
{
    /* A quote inside a shell's single quotes. */
    const char *inner = text_after(at, "'\\''") ?: text_after(at, "'\"'\"'");

    if (inner)
        return inner - 1;
    if (is_one_of(*at, "$bfrEN") && is_one_of(at[1], QUOTES) && !value_closes_string(at + 1))
        at++;
    for (int escapes = 0; *at == '\\' && escapes < 7; escapes++)
        at++;
    if (!is_one_of(*at, QUOTES))
        return NULL;
    return at[1] == *at && at[2] == *at ? at + 2 : at;
}

bool value_is_quoted(const char *at)
{
    return opening_quote(at);
}

bool value_closes_string(const char *at)
{
    at += *at == '\\';
    return !at[1] || is_one_of(at[1], BLANKS ";),|");
}

bool value_is_code(struct span value, bool in_list)
{
    const char *at = value.start, *end = span_end(value);

    while (is_letter(*at) || is_one_of(*at, "_.") || (at[0] == ':' && at[1] == ':'))
        at += *at == ':' ? 2 : 1;
    if (at == value.start)
        return false;
    if (at <= end && is_one_of(*at, "(["))
        return is_letter(at[1]) || is_one_of(at[1], QUOTES "\\)]_") ||
               (at[1] && is_one_of(at[2], "])"));
    return at >= end - is_one_of(end[-1], ",;") && !looks_generated(value) &&
           (in_list || (span_find(value, '.') && name_secrecy(value)));
}

const char *value_after_block_sign(const char *at)
{
    const char *end = is_one_of(*at, "|>") ? at + 1 + is_one_of(at[1], "-+") : at;

    return end > at && *end == '\n' ? after_spaces(end + 1) : at;
}

static const char *end_of_single_quotes(const char *at, bool nested)
{
    for (;;) {
        at = strchrnul(at, '\'');

        /* The ways of shells and of SQL to put a quote inside them. */
        const char *resumed = text_after(at, "'\\''") ?: text_after(at, "'\"'\"'");
        if (!resumed && text_after(at, "''") && is_alphanumeric(at[2]))
            resumed = at + 2;
        if (!resumed || nested)
            return at;
        at = resumed;
    }
}

struct span value_in_quotes(struct search *search, const char *at, const char *opening,
                            const struct argument *argument)
{
    char before = byte_before(argument, opening);
    const char *end = at;

    if (search->credit <= 0)
        return between(at, at);
    if (*opening == '\'') {
        end = end_of_single_quotes(at, before == '\'' || before == '"');
    } else {
        while (*end && *end != '"' && !starts_code(end))
            end += before != '\\' && end[0] == '\\' && end[1] ? 2 : 1;
    }
    while (before == '\\' && end > at && end[-1] == '\\')
        end--;

    /* What seems to be a string of several lines, or has no end, may be what lies between two. */
    struct span value = paid(search, at, end);
    return span_find(value, '\n') || !*end ? up_to(search, at, BLANKS QUOTES OPERATORS) : value;
}

struct span value_as_word(struct search *search, const char *at, const struct argument *argument,
                          const char *ends)
{
    const char *quote = opening_quote(at), *end = at;

    if (quote && !value_closes_string(quote))
        return value_in_quotes(search, quote + 1, quote, argument);
    while (search->credit > 0 && *end && !is_one_of(*end, ends) && !starts_code(end) &&
           !is_one_of(*end, argument->is_plain ? ";" QUOTES : BLANKS QUOTES OPERATORS) &&
           !(*end == '\\' && is_one_of(end[1], QUOTES "nr")))
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return paid(search, at, end);
}

struct span value_to_end(struct search *search, const char *at)
{
    return value_before_next_field(paid(search, at, search->credit > 0 ? at + strlen(at) : at));
}

struct span value_to_line_end(struct search *search, const char *at)
{
    return up_to(search, at, "\r\n");
}

struct span value_to_tag(struct search *search, const char *at)
{
    struct span value = up_to(search, at, "<\n");

    return text_after(span_end(value), "</") ? value : between(at, at);
}

struct span value_of_setting(struct search *search, struct span word)
{
    struct span longer = up_to(search, word.start, BLANKS);
    const char *next = after_spaces(span_end(longer));

    if (longer.length <= word.length || (*next && !is_one_of(*next, "\r\n#")))
        return word;

    /* As in "TOKEN=a;reboot" or "TOKEN=a>file", the rest may be the shell's after all. */
    struct span rest = between(span_end(word), span_end(longer));
    while (rest.length && is_one_of(*rest.start, ";&|<>" QUOTES))
        rest = between(rest.start + 1, span_end(rest));
    return is_made_of(rest, is_small, "") || looks_like_path(rest) || looks_dotted(rest) ? word
                                                                                         : longer;
}

struct span value_before_next_field(struct span value)
{
    const char *divider = NULL;

    for (const char *at = value.start; at < span_end(value); at++) {
        if (*at == '=' && divider && at - divider > 1 && at + 1 < span_end(value) && at[1] != '=')
            return between(value.start, divider);
        if (is_one_of(*at, "&;,") || (*at == ' ' && !divider))
            divider = at;
        else if (!is_letter(*at) && !is_one_of(*at, "_ "))
            divider = NULL;
    }
    return value;
}

struct span value_hide_cookies(struct search *search, struct span value)
{
    const char *at = value.start, *end = span_end(value), *done = at;

    while (at < end) {
        struct span cookie = between(at, span_find(between(at, end), ' ') ?: end);
        const char *equals = span_find(cookie, '=');

        if (!equals && (at > value.start || !looks_generated(cookie)))
            break;
        at = span_end(cookie) + 1;
        done = span_end(cookie);

        struct span content = between(equals ? equals + 1 : cookie.start, done - (done[-1] == ';'));
        if (content.length && looks_like_reference(content) && cookie.start == value.start &&
            done == end)
            return between(value.start, value.start);
        search_offer(search, content, SECRECY_POSSIBLE);
    }
    search_hide(search, between(value.start, done));
    return between(value.start, done);
}
