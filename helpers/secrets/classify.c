/* Which part of a setting is a secret, and the host that it belongs to. */
#include "audit/credential.h"
#include "audit/credential/looks.h"
#include "audit/credential/name.h"
#include "base/memory.h"
#include "base/text.h"
#include "helpers/secrets/listing.h"

enum {
    LONGEST_NUMBER = 12,
    SHORTEST_KEY = 6,
    SHORTEST_GENERATED = 16,
    NEAREST_SETTINGS = 32, /* among which the address that a credential is for is looked for */
};

#define BOOLEANS "true false yes no on off null none"
#define MODES "development production test staging local dev prod debug info warn warning error"

static struct span up_to(struct span text, const char *stops)
{
    const char *at = text.start;

    while (at < span_end(text) && !is_one_of(*at, stops))
        at++;
    return between(text.start, at);
}

static struct span host_at(struct span rest)
{
    struct span authority = up_to(rest, "/?#,<>" BLANKS QUOTES);
    const char *mark = span_find_last(authority, '@');

    return mark ? between(mark + 1, span_end(authority)) : authority;
}

struct span host_in(struct span text)
{
    struct span login = credential_login(text);
    const char *slashes = span_search(text, "//");

    if (login.length)
        return host_at(between(span_end(login) + 1, span_end(text)));
    return slashes ? host_at(between(slashes + 2, span_end(text))) : (struct span){0};
}

struct span host_named_by(const struct listing *listing, const struct listed_setting *setting)
{
    struct span host = listing->syntax->read == read_netrc ? setting->name : host_in(setting->name);

    return host.length ? host : host_in(setting->section);
}

static struct span host_of(const struct listing *listing, size_t index)
{
    const struct listed_setting *setting = &listing->settings[index];
    struct span host = host_named_by(listing, setting);
    size_t i = index > NEAREST_SETTINGS ? index - NEAREST_SETTINGS : 0;

    for (; !host.length && i < listing->setting_count && i < index + NEAREST_SETTINGS; i++) {
        const struct listed_setting *other = &listing->settings[i];

        if (other->type == TYPE_PAIR && same_text(other->section, setting->section) &&
            is_listed(other->name, "registry npmRegistryServer npmPublishRegistry index url"))
            host = host_in(other->value);
    }
    return host;
}

struct span reference_in(struct span value)
{
    if (!span_starts(value, "${") || span_end(value)[-1] != '}')
        return (struct span){0};

    struct span name = between(value.start + 2, span_end(value) - 1);
    if (span_starts(name, "env."))
        name = between(name.start + strlen("env."), span_end(name));
    while (name.length && is_one_of(span_end(name)[-1], "?:-"))
        name.length--;
    return is_made_of(name, is_alphanumeric, "_") ? name : (struct span){0};
}

static bool is_number(struct span value)
{
    return value.length <= LONGEST_NUMBER && is_made_of(value, is_digit, ".-+");
}

static bool is_loopback(struct span value)
{
    const char *slashes = span_search(value, "://");
    struct span rest = slashes ? between(slashes + 3, span_end(value)) : value;
    struct span authority = up_to(rest, "/"), address = host_at(rest);
    struct span path = between(span_end(authority), span_end(rest));
    struct span host =
        span_starts(address, "[::1]") ? (struct span){address.start, 5} : up_to(address, ":");

    if (!is_made_of(value, is_name_byte, ":/@+[]") || credential_is_value(value) ||
        span_find(between(rest.start, address.start), ':') ||
        (path.length >= SHORTEST_GENERATED && looks_generated(path)))
        return false;
    return (is_listed(host, "localhost 0.0.0.0 [::1]") ||
            (span_starts(host, "127.") && is_made_of(host, is_digit, "."))) &&
           is_made_of(between(span_end(host), span_end(address)), is_digit, ":");
}

static bool is_harmless(struct span name, struct span value)
{
    if (!value.length || is_listed(value, BOOLEANS) || reference_in(value).length)
        return true;
    return is_loopback(value) ||
           (name_secrecy(name) < SECRECY_LIKELY && (is_number(value) || is_listed(value, MODES)));
}

/* Sets a flag for each byte that the log would mask. The caller frees them. */
static bool *search_as_log(struct span text)
{
    AUTO_FREE char *list = must_format("-%c%.*s", '\0', (int)text.length, text.start);
    bool *hidden = must_allocate(text.length + 3, sizeof *hidden);

    credential_find((struct span){list, text.length + 3}, NULL, NULL, hidden);
    memmove(hidden, hidden + 2, text.length + 1);
    for (struct span token = {text.start, 0};
         (token = credential_token(between(span_end(token), span_end(text)))).length;)
        memset(hidden + (token.start - text.start), true, token.length);
    return hidden;
}

/* Where a word starts that is, or is set to, what may be a secret; or NULL. */
static const char *suspect_in_comment(const struct listing *listing, struct span text)
{
    for (const char *at = text.start; at < span_end(text); at++) {
        const char *start = at;

        while (at < span_end(text) && (is_name_byte(*at) || *at == '+'))
            at++;

        struct span word = between(start, at), rest = trimmed(between(at, span_end(text)));
        if (word.length >= SHORTEST_GENERATED && looks_generated(word))
            return start;
        if (!word.length || rest.length < 2)
            continue;

        bool assigns = is_one_of(*rest.start, "=:>");
        struct span value = trimmed(between(rest.start + assigns, span_end(rest)));
        bool is_named = assigns && (name_secrecy(word) >= SECRECY_LIKELY ||
                                    is_listed(word, listing->syntax->secret_names ?: ""));
        if ((is_named || (listing->syntax->is_all_secret && *rest.start == '=') ||
             (listing->syntax->read == read_netrc && is_listed(word, "password"))) &&
            !is_harmless(word, unquoted(value)))
            return value.start;
    }
    return NULL;
}

/* A setting that has been commented out is as secret as it was. */
static void classify_comment(struct listing *listing, size_t index)
{
    struct span text = listing->settings[index].value;
    AUTO_FREE bool *hidden = search_as_log(text);
    const bool *first = memchr(hidden, true, text.length);
    const char *start = suspect_in_comment(listing, text);

    if (first && (!start || text.start + (first - hidden) < start))
        start = text.start + (first - hidden);
    if (start)
        listing_add_secret(listing, index, SECRET_VALUE, between(start, span_end(text)),
                           (struct span){0});
}

/* Such a name tells a credential helper whose password to find. A token may lack digits too. */
static bool is_plain_user(struct span name)
{
    return is_made_of(name, is_letter, "-_") &&
           (name.length < SHORTEST_GENERATED || span_find(name, '-') || span_find(name, '_'));
}

/* What lies within a longer value: logins in URLs, and what else the log would mask. */
static void classify_parts(struct listing *listing, size_t index, struct span text)
{
    AUTO_FREE bool *hidden = search_as_log(text);

    for (struct span login = {text.start, 0};
         (login = credential_login(between(span_end(login), span_end(text)))).length;) {
        memset(hidden + (login.start - text.start), false, login.length);
        listing_add_secret(listing, index, SECRET_LOGIN, login,
                           host_at(between(span_end(login) + 1, span_end(text))));
    }
    for (size_t at = 0; at < text.length; at++) {
        size_t start = at;

        while (at < text.length && hidden[at] && !is_one_of(text.start[at], "\r\n"))
            at++;

        struct span part = between(text.start + start, text.start + at);
        bool is_user =
            at < text.length && text.start[at] == '@' && start && text.start[start - 1] == '/';
        if (part.length && !(is_user && is_plain_user(part)))
            listing_add_secret(listing, index, is_user ? SECRET_LOGIN : SECRET_VALUE, part,
                               host_in(text));
    }
}

static bool has_secret_name(const struct listing *listing, const struct listed_setting *setting,
                            struct span value)
{
    struct span name = unquoted(setting->name);
    const char *colon = span_find_last(name, ':');

    if (colon)
        name = between(colon + 1, span_end(name));
    if (text_equal(listing->syntax->format, "curl") && span_starts(name, "-") &&
        !span_starts(name, "--"))
        name = between(span_end(name) - 1, span_end(name));
    while (span_starts(name, "-"))
        name = between(name.start + 1, span_end(name));
    if (is_listed(setting->section, "[alias]"))
        return false;
    if (is_listed(name, "header H extraheader proxy-header"))
        return name_secrecy(up_to(value, ":")) || credential_is_value(value);
    if (is_listed(name, "cert E proxy-cert"))
        return span_find(value, ':');

    enum secrecy secrecy = name_secrecy(name);
    return is_listed(name, listing->syntax->secret_names) || secrecy >= SECRECY_LIKELY ||
           (secrecy && value.length >= SHORTEST_KEY && !looks_like_word(value) &&
            !looks_like_path(value) && !looks_dotted(value) && !span_search(value, "://"));
}

/* Yarn will not start if a variable that its settings name is missing. */
static bool is_credential(const struct listing *listing, const struct listed_setting *setting)
{
    struct span value = unquoted(setting->value), variable = reference_in(value);

    if (credential_holds_key(value))
        return true;
    if (!value.length || is_listed(value, BOOLEANS) || !has_secret_name(listing, setting, value))
        return false;

    AUTO_FREE char *word =
        variable.length ? must_format(" %.*s ", (int)variable.length, variable.start) : NULL;
    return !word || !listing->withheld || strstr(listing->withheld, word);
}

/* A proxy may be given as USER:PASSWORD@HOST, with no scheme. */
static struct span bare_login(const struct listed_setting *setting)
{
    struct span value = unquoted(setting->value);
    const char *mark = span_find_last(value, '@');

    if (!mark || span_search(value, "://") ||
        !(has_word(setting->name, "proxy") || span_equal(setting->name, "-x")))
        return (struct span){0};
    return between(value.start, span_find(between(value.start, mark), ':') ? mark : value.start);
}

void classify_setting(struct listing *listing, size_t index)
{
    const struct listed_setting *setting = &listing->settings[index];
    struct span value = unquoted(setting->value), login = bare_login(setting);
    bool is_xml = listing->syntax->read == read_xml;

    if (setting->type == TYPE_COMMENT) {
        classify_comment(listing, index);
    } else if (listing->syntax->is_all_secret) {
        if (setting->type == TYPE_PAIR && !is_harmless(setting->name, value))
            listing_add_secret(listing, index, SECRET_VALUE, value,
                               span_search(value, "://") ? host_in(value) : (struct span){0});
    } else if (setting->type == TYPE_PAIR && is_credential(listing, setting)) {
        enum secret_form left_out = is_xml ? SECRET_ELEMENT : SECRET_SETTING;

        listing_add_secret(listing, index, listing->syntax->needs_values ? SECRET_VALUE : left_out,
                           value, host_of(listing, index));
    } else if (login.length) {
        listing_add_secret(listing, index, SECRET_LOGIN, login,
                           host_at(between(span_end(login) + 1, span_end(value))));
    } else {
        /* In a script, a name that lies before its setting is the value of an earlier one. */
        if (!is_xml && setting->name.length && setting->name.start >= setting->whole.start &&
            credential_is_value(setting->name))
            classify_parts(listing, index, setting->name);
        if (value.length && !reference_in(value).length)
            classify_parts(listing, index, value);
    }
}
