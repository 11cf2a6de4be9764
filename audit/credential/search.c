/*
 * Decides whether a value that a finder has come upon is hidden, and whether it is remembered. The
 * run chose both the name and the value, so what says what the run does must survive any name.
 */
#include "audit/credential/search.h"

#include "audit/credential/seen.h"
#include "base/buffer.h"
#include "base/token.h"

enum {
    LONGEST_COMMON_WORD = 11, /* "development" */
    LONGEST_COMMON_NUMBER = 7,
};

/* With POSTGRES_PASSWORD=postgres remembered, no later command could be read. */
static bool is_worth_remembering(struct span value)
{
    if (looks_like_word(value))
        return value.length > LONGEST_COMMON_WORD;
    if (is_made_of(value, is_digit, ""))
        return value.length > LONGEST_COMMON_NUMBER;
    /* "core.hooksPath" */
    if (span_find(value, '.') && is_made_of(value, is_letter, ".-_"))
        return false;
    return !looks_like_option(value) && !looks_dotted(value);
}

/* As a program will get it from the shell. */
static void remember_unquoted(struct seen *seen, struct span value)
{
    AUTO_BUFFER struct buffer plain = {0};

    for (const char *at = value.start, *end = span_end(value); at < end; at++) {
        if (span_starts(between(at, end), "'\\''") || span_starts(between(at, end), "'\"'\"'"))
            at += at[1] == '"' ? 4 : 3;
        else if (*at == '\\' && at + 1 < end)
            at++;
        buffer_add_byte(&plain, *at);
    }
    seen_add(seen, (struct span){plain.data, plain.length});
}

void search_hide(struct search *search, struct span value)
{
    if (!value.length)
        return;
    memset(search->hidden + (value.start - search->list.start), true, value.length);
    if (!search->seen || !is_worth_remembering(value))
        return;
    seen_add(search->seen, value);
    if (span_find(value, '\\') || span_find(value, '\''))
        remember_unquoted(search->seen, value);
}

/* A URL that is itself a secret, as a webhook's is, keeps its host. */
static bool hide_in_url(struct search *search, struct span value)
{
    const char *mark = memmem(value.start, value.length, "://", 3);

    if (!mark || !is_made_of(between(value.start, mark), is_alphanumeric, "+:"))
        return false;

    const char *slash = span_find(between(mark + 3, span_end(value)), '/');
    struct span rest = slash ? between(slash + 1, span_end(value)) : (struct span){0};
    if (looks_generated(rest) && !span_find(rest, '@'))
        search_hide(search, rest);
    return true;
}

bool search_offer(struct search *search, struct span value, enum secrecy secrecy)
{
    if (!value.length || !secrecy || !search_spend(search, value))
        return false;
    if (looks_like_reference(value) || looks_like_path(value) || looks_like_command(value) ||
        hide_in_url(search, value))
        return false;
    /* A key block has a finder of its own, which leaves whatever is not a key. */
    if (memmem(value.start, value.length, "-----BEGIN", strlen("-----BEGIN")))
        return false;
    /* "pass=12 fail=0" */
    if (secrecy == SECRECY_LIKELY && value.length <= 3 && is_made_of(value, is_digit, ""))
        return false;
    if (secrecy == SECRECY_POSSIBLE && !looks_generated(value))
        return false;
    search_hide(search, value);
    return true;
}

void offer_login(struct search *search, struct span login, char divider)
{
    const char *mark = span_find(login, divider);
    struct span user = mark ? between(login.start, mark) : login;
    struct span password = mark ? between(mark + 1, span_end(login)) : (struct span){0};
    bool is_filler = mark && (!password.length || is_listed(password, "x x-oauth-basic api_token"));

    if (span_starts(password, "//"))
        return;
    /* Some services take their token as the user. */
    if (token_length(login.start, login.length))
        search_hide(search, login);
    else if (is_filler && !looks_like_word(user))
        search_offer(search, user, SECRECY_CERTAIN);
    else
        search_offer(search, mark ? password : user, mark ? SECRECY_CERTAIN : SECRECY_POSSIBLE);
}
