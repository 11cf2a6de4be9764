/* Credentials in URLs: before the host, and in the paths of webhooks. Queries are pairs. */
#include "audit/credential/search.h"
#include "base/array.h"

enum {
    LONGEST_USER = 15
};

/* What follows these, after the "://", is all that it takes to post. */
static const char *const webhooks[] = {
    "hooks.slack.com/services/", "hooks.slack.com/workflows/",   "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/", "discordapp.com/api/webhooks/", "api.telegram.org/bot",
    "hooks.zapier.com/hooks/",   "outlook.office.com/webhook/",
};

static const char *first_of(struct span text, const char *set)
{
    const char *at = text.start;

    while (at < span_end(text) && !is_one_of(*at, set))
        at++;
    return at;
}

/* Whether the text starts with a name that has a dot or a port, and so is hardly a password's end.
 */
static bool starts_with_host(struct span text)
{
    struct span host = between(text.start, first_of(text, "/?#@"));

    return (span_end(host) == span_end(text) || *span_end(host) != '@') &&
           is_made_of(host, is_name_byte, ":[],") && first_of(host, ".:") < span_end(host);
}

/* A password ought to have its "/", "?", "#" and "@" escaped, and often has not. */
struct span url_login(struct span rest)
{
    const char *end = span_end(rest), *path = first_of(rest, "/?#");
    const char *mark = span_find_last(between(rest.start, path), '@');
    const char *colon = span_find(between(rest.start, mark ?: path), ':');

    if (!colon || *rest.start == '[' || (mark && starts_with_host(between(mark + 1, end))))
        return between(rest.start, mark ?: rest.start);

    /* HOST:8080/a@b has no password, though USER:12/34@HOST may. */
    struct span port = between(colon + 1, path), before = between(rest.start, colon);
    if (!mark && port.length && (is_made_of(port, is_digit, "") || looks_like_reference(port)) &&
        (span_find(before, '.') || is_listed(before, "localhost") || port.length > 3 ||
         is_listed(port, "80 443") || *port.start == '$'))
        return between(rest.start, rest.start);
    for (const char *at = path; (at = span_find(between(at, end), '@')); at++) {
        mark = at;
        if (starts_with_host(between(at + 1, end)))
            break;
    }
    return between(rest.start, mark ?: rest.start);
}

struct span url_password(struct span rest)
{
    struct span login = url_login(rest);
    const char *colon = span_find(login, ':');

    return colon ? between(colon + 1, span_end(login)) : (struct span){0};
}

/* Up to where the URL must end, or the next begins. */
static struct span rest_of_url(const struct argument *argument, const char *start)
{
    const char *ends = argument->is_plain && *argument->start != '{' ? BLANKS : BLANKS QUOTES "`";
    const char *at = start;

    while (*at && !is_one_of(*at, ends) && !(at[0] == '$' && at[1] == '(') &&
           !(at[0] == ':' && at[1] == '/' && at[2] == '/'))
        at++;
    return between(start, at);
}

static void find_in_url(struct search *search, struct span rest, bool is_web)
{
    struct span login = url_login(rest);
    bool is_name = login.length <= LONGEST_USER && is_made_of(login, is_small, ".-_");

    if (span_find(login, ':'))
        offer_login(search, login, ':');
    else if (!is_name && !looks_dotted(login))
        search_offer(search, login, is_web ? SECRECY_CERTAIN : SECRECY_POSSIBLE);

    for (size_t i = 0; i < COUNT_OF(webhooks); i++) {
        if (!span_starts(rest, webhooks[i]))
            continue;

        struct span key = between(rest.start + strlen(webhooks[i]), span_end(rest));
        const char *ends = span_starts(rest, "api.") ? OPERATORS "?\\/" : OPERATORS "?\\";
        search_offer(search, between(key.start, first_of(key, ends)), SECRECY_CERTAIN);
    }
}

/* With no scheme: USER:PASSWORD@tcp(HOST), USER:PASSWORD@HOST, and Oracle's thin:USER/PASSWORD@. */
static void find_bare_logins(struct search *search, const struct argument *argument)
{
    const char *from = argument->start;

    for (const char *mark; (mark = strchr(from, '@')); from = mark + 1) {
        const char *start = mark;

        while (start > from && !is_one_of(start[-1], BLANKS QUOTES "="))
            start--;

        struct span login = between(start, mark), host = between(mark + 1, argument->end);
        const char *colon = span_find(login, ':');
        if (span_starts(login, "jdbc:oracle:"))
            offer_login(search, login, '/');
        else if (!colon || span_starts(between(colon, mark), "://"))
            continue;
        else if (span_starts(host, "tcp(") || span_starts(host, "unix("))
            offer_login(search, login, ':');
        else if (is_letter(mark[1]) && !span_starts(host, "sha256:"))
            search_offer(search, between(colon + 1, mark), SECRECY_POSSIBLE);
    }
}

void find_urls(struct search *search, const struct argument *argument)
{
    for (const char *at = argument->start; (at = strstr(at, "://")); at += strlen("://")) {
        const char *scheme = at;

        while (is_letter(byte_before(argument, scheme)))
            scheme--;
        find_in_url(search, rest_of_url(argument, at + strlen("://")),
                    is_listed(between(scheme, at), "http https ws wss"));
    }
    find_bare_logins(search, argument);
}
