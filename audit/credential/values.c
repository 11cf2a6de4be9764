/* The credentials that a value gives away by its form alone, whatever its name. */
#include "audit/credential.h"
#include "audit/credential/looks.h"
#include "audit/credential/name.h"
#include "audit/credential/search.h"
#include "base/token.h"

enum {
    LONGEST_USER = 15,
    SHORTEST_AUTHORIZATION = 8,
    SHORTEST_KEY_LINE = 16,
    LONGEST_KEY_HEADERS = 400,
};

static const char *search_for(struct span text, const char *part)
{
    return text.length ? memmem(text.start, text.length, part, strlen(part)) : NULL;
}

/* What follows the next "://" in `*text`, up to the end of that URL. Moves past it. */
static struct span next_url(struct span *text)
{
    const char *mark = search_for(*text, "://"), *end = span_end(*text);

    if (!mark)
        return (struct span){0};

    const char *start = mark + strlen("://"), *at = start;
    while (at < end && !is_one_of(*at, BLANKS "\"<>") && !span_starts(between(at, end), "://"))
        at++;
    *text = between(at, end);
    return between(start, at);
}

static bool is_secret_login(struct span login)
{
    const char *colon = span_find(login, ':');
    struct span last = between(colon ? colon + 1 : login.start, span_end(login));

    if (span_starts(last, "${") && span_end(last)[-1] == '}')
        return false;
    if (colon && last.length)
        return true;

    struct span user = between(login.start, colon ?: span_end(login));
    return token_length(user.start, user.length) || (user.length && looks_generated(user)) ||
           (user.length > LONGEST_USER && !looks_dotted(user) && !search_for(user, "%40"));
}

struct span credential_login(struct span text)
{
    for (struct span rest; (rest = next_url(&text)).start;) {
        struct span login = url_login(rest);

        if (login.length && is_secret_login(login))
            return login;
    }
    return (struct span){0};
}

struct span credential_token(struct span text)
{
    for (const char *at = text.start; at < span_end(text); at++) {
        size_t length = at > text.start && (is_name_byte(at[-1]) || at[-1] == '/')
                            ? 0
                            : token_length(at, (size_t)(span_end(text) - at));

        if (length)
            return (struct span){at, length};
    }
    return (struct span){0};
}

bool credential_holds_key(struct span text)
{
    const char *label = search_for(text, "PRIVATE KEY");
    size_t run = 0;

    if (!label || !search_for(between(text.start, label), "BEGIN "))
        return false;
    for (const char *at = label; at < span_end(text) && at < label + LONGEST_KEY_HEADERS; at++) {
        run = is_alphanumeric(*at) || is_one_of(*at, "+/=") ? run + 1 : 0;
        if (run == SHORTEST_KEY_LINE)
            return true;
    }
    return false;
}

/* As JDBC has it: "?user=me&password=X", or with semicolons. `name` is a first one, or NULL. */
static bool has_secret_parameter(struct span rest, const char *name)
{
    for (const char *at = rest.start; at + 1 < span_end(rest); at++) {
        if (*at == '=' && name && !is_one_of(at[1], "&;$") &&
            name_secrecy(between(name, at)) >= SECRECY_LIKELY)
            return true;
        name = is_one_of(*at, "?&;") ? at + 1 : *at == '=' ? NULL : name;
    }
    return false;
}

/* As .NET and ODBC have it: "Server=db;Password=X". */
static bool is_connection_string(struct span value)
{
    return span_find(value, ';') && !span_find(value, '\n') &&
           has_secret_parameter(value, value.start);
}

/* The value of an Authorization header, with or without the header's name. */
static bool is_authorization(struct span value)
{
    const char *scheme = search_for(value, "Bearer ") ?: search_for(value, "Basic ");
    struct span rest = scheme ? between(strchr(scheme, ' ') + 1, span_end(value)) : value;

    return scheme && rest.length >= SHORTEST_AUTHORIZATION && !span_find(rest, ' ') &&
           !span_find(rest, '\n') && !looks_like_word(rest) && !looks_like_reference(rest);
}

/* As platforms hand over a service's settings: {"user": "me", "password": "X"}. */
static bool is_json_with_secret(struct span value)
{
    const char *end = span_end(value);

    if (!span_starts(value, "{"))
        return false;
    for (const char *at = value.start; (at = search_for(between(at, end), "\":")); at++) {
        const char *name = span_find_last(between(value.start, at), '"');
        const char *text = at + strlen("\":") + span_starts(between(at, end), "\": ");

        if (name && end - text > 2 && text[0] == '"' && text[1] != '"' && text[1] != '$' &&
            name_secrecy(between(name + 1, at)) >= SECRECY_CERTAIN)
            return true;
    }
    return false;
}

bool credential_is_value(struct span value)
{
    const char *socket = search_for(value, "@tcp(") ?: search_for(value, "@unix(");

    if (credential_login(value).length || credential_token(value).length ||
        credential_holds_key(value) || is_connection_string(value) || is_authorization(value) ||
        is_json_with_secret(value) || (socket && span_find(between(value.start, socket), ':')))
        return true;
    for (struct span rest; (rest = next_url(&value)).start;)
        if (has_secret_parameter(rest, NULL))
            return true;
    return false;
}
