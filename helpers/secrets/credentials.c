/* Narrows a file's secrets to the credentials that travel in requests. The rest stay masked. */
#include "helpers/secrets/credentials.h"

#include "audit/credential.h"
#include "audit/credential/looks.h"
#include "audit/credential/name.h"
#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "helpers/message.h"

enum {
    SHORTEST_GENERATED = 16,
    SHORTEST_PASSWORD = 6,
};

static const struct {
    const char *format, *section, *name;
    enum credential_use use;
    const char *hosts;
} agents[] = {
    {"claude", "claudeAiOauth", "accessToken", USE_ACCESS,
     "api.anthropic.com mcp-proxy.anthropic.com"},
    {"claude", "claudeAiOauth", "refreshToken", USE_REFRESH,
     "platform.claude.com console.anthropic.com"},
    {"claude", "claudeAiOauth", "expiresAt", USE_EXPIRY, ""},
    {"codex", "tokens", "access_token", USE_ACCESS, "chatgpt.com api.openai.com"},
    {"codex", "tokens", "refresh_token", USE_REFRESH, "auth.openai.com"},
    {"codex", "tokens", "id_token", USE_ID, "auth.openai.com"},
    {"codex", "", "last_refresh", USE_RENEWAL, ""},
    {"codex", "", "OPENAI_API_KEY", USE_STATIC, "api.openai.com"},
};

struct credential_search {
    const struct listing *listing, *settings;
    const char *file;
    struct buffer *reply;
    struct map names; /* to how many have had each */
    const struct listed_setting *setting;
};

struct found {
    struct span text;
    enum credential_use use;
    enum secret_spelling spelling;
    struct span user;
    struct span host;
    bool plain;
    const char *hosts; /* in the place of `host` */
};

static bool is_format(const struct credential_search *search, const char *formats)
{
    const char *format = search->listing->syntax->format;

    return is_listed((struct span){format, strlen(format)}, formats);
}

static void add_span(struct buffer *out, struct span text)
{
    buffer_add(out, text.start ?: "", text.length);
}

static void add(struct credential_search *search, struct found found)
{
    const struct listed_setting *setting = search->setting;
    struct span value = unquoted(setting->value), variable = reference_in(found.text);
    struct span text = variable.length ? variable : found.text;
    AUTO_BUFFER struct buffer name = {0}, hosts = {0};

    if (!text.length || span_find(text, '\\') || span_search(text, "${") ||
        (variable.length && !is_format(search, "npm yaml")))
        return;
    if (!search->listing->syntax->is_all_secret) {
        add_span(&name, setting->section);
        add_span(&name, found.user);
    }
    add_span(&name, setting->name);

    size_t *count = map_add(&search->names, buffer_text(&name), name.length);
    if ((*count)++)
        buffer_format(&name, " %zu", *count);
    buffer_add_text(&hosts, found.hosts ?: found.plain && found.host.length ? "http://" : "");
    add_span(&hosts, found.hosts ? (struct span){0} : found.host);

    const struct credential_place place = {found.use,
                                           found.spelling,
                                           variable.length > 0,
                                           (uint32_t)(text.start - search->file),
                                           (uint32_t)(span_end(text) - search->file),
                                           (uint32_t)(value.start - search->file),
                                           (uint32_t)(span_end(value) - search->file)};
    message_add(search->reply, &place, sizeof place);
    message_add_text(search->reply, buffer_text(&name));
    message_add_text(search->reply, buffer_text(&hosts));
}

/* Whether the scheme stands just before `authority`, within the file. */
static bool follows(const struct credential_search *search, const char *authority,
                    const char *scheme)
{
    size_t length = strlen(scheme);

    return (size_t)(authority - search->file) >= length &&
           strncasecmp(authority - length, scheme, length) == 0;
}

/* A token may be the user's name, with a dummy for a password or none. */
static bool add_login(struct credential_search *search, struct span login, struct span host)
{
    const char *colon = span_find(login, ':');
    struct span user = between(login.start, colon ?: span_end(login));
    struct span password = between(colon ? colon + 1 : span_end(login), span_end(login));
    struct found found = {user, USE_STATIC, SPELLED_IN_URL, .host = host,
                          .plain = follows(search, login.start, "http://")};

    if ((!found.plain && !follows(search, login.start, "https://")) ||
        has_word(search->setting->name, "proxy"))
        return false;
    if (credential_token(user).length || !password.length || is_listed(password, "x-oauth-basic") ||
        (user.length >= SHORTEST_GENERATED && looks_generated(user))) {
        add(search, found);
        if (password.length < SHORTEST_PASSWORD || is_listed(password, "x-oauth-basic"))
            return true;
    } else {
        found.user = user;
    }
    found.text = password;
    add(search, found);
    return true;
}

static bool is_plain_url_of(struct span text, struct span host)
{
    const char *url = span_search(text, "http://");

    return url && same_text(host_in(between(url, span_end(text))), host);
}

static bool names_index(const struct listed_setting *setting)
{
    return setting->type == TYPE_PAIR && (has_word(setting->name, "registry") ||
                                          is_listed(setting->name, "index url repository"));
}

/* npm's keys have no scheme, so the line that names the registry has the say. */
static bool is_reached_plainly(const struct credential_search *search, struct span host)
{
    const struct listing *listing = search->listing;

    for (size_t i = 0; i < listing->setting_count; i++)
        if (names_index(&listing->settings[i]) && is_plain_url_of(listing->settings[i].value, host))
            return true;
    return is_plain_url_of(search->setting->section, host);
}

/* cargo has a registry's address in one file, and its token in another. */
static void find_index(const struct credential_search *search, const struct listing *listing,
                       struct found *found)
{
    for (size_t i = 0; listing && !found->host.length && i < listing->setting_count; i++) {
        const struct listed_setting *other = &listing->settings[i];

        if (!other->section.length || !same_text(other->section, search->setting->section) ||
            !names_index(other))
            continue;
        found->host = host_in(other->value);
        found->plain = is_plain_url_of(other->value, found->host);
    }
}

/* gh has each host as a key at the margin. */
static struct span top_key(const struct credential_search *search)
{
    const struct listing *listing = search->listing;

    for (const struct listed_setting *at = search->setting; at-- > listing->settings;) {
        const char *start = at->whole.start, *colon = span_find_last(at->value, ':');

        if (at->type == TYPE_HEADING && colon &&
            (start == listing->text.start || is_one_of(start[-1], "\r\n")))
            return unquoted(between(start, colon));
    }
    return (struct span){0};
}

static void find_hosts(const struct credential_search *search, struct found *found)
{
    struct span section = search->setting->section;

    if (is_format(search, "gh"))
        found->host = top_key(search);
    found->plain = found->host.length && is_reached_plainly(search, found->host);
    find_index(search, search->listing, found);
    find_index(search, search->settings, found);
    if (is_format(search, "gh") && span_equal(found->host, "github.com"))
        found->hosts = "api.github.com github.com uploads.github.com";
    else if (!found->host.length && is_format(search, "toml") && span_equal(section, "[registry]"))
        found->hosts = "crates.io";
    else if (!found->host.length && is_format(search, "ini") && span_equal(section, "[pypi]"))
        found->hosts = "upload.pypi.org";
    else if (!found->host.length && is_format(search, "ini") && span_equal(section, "[testpypi]"))
        found->hosts = "test.pypi.org";
}

static bool name_ends(const struct credential_search *search, const char *word)
{
    struct span name = unquoted(search->setting->name);

    return name.length >= strlen(word) &&
           is_listed(between(span_end(name) - strlen(word), span_end(name)), word);
}

/* What follows "Authorization: Bearer", or the like. */
static struct span after_scheme(struct span text, bool *is_basic)
{
    const char *blank = span_find_last(text, ' ');
    struct span before = trimmed(between(text.start, blank ?: text.start));
    const char *start = span_find_last(before, ' ') ?: span_find_last(before, ':');
    struct span scheme = between(start ? start + 1 : before.start, span_end(before));

    *is_basic = is_listed(scheme, "basic");
    return is_listed(scheme, "basic bearer token") || span_find(before, ':')
               ? between(blank + 1, span_end(text))
               : text;
}

static void add_setting(struct credential_search *search, const struct listed_secret *secret)
{
    const struct listed_setting *setting = search->setting;
    struct found found = {secret->text, USE_STATIC, .host = secret->host};
    bool is_basic = false;

    /* Whatever else a netrc's entry holds would be shown with it. */
    if (is_format(search, "netrc") &&
        (same_text(secret->text, setting->whole) || has_word(setting->whole, "account ") ||
         has_word(setting->whole, "macdef ") || span_find(setting->whole, '\\')))
        return;
    if (has_word(setting->name, "proxy") || name_ends(search, "otp") ||
        name_ends(search, "smtppass"))
        return;
    if (is_format(search, "npm git yaml gh"))
        found.text = unquoted(trimmed(
            between(found.text.start, span_search(found.text, " #") ?: span_search(found.text, " ;")
                                          ?: span_end(found.text))));
    if (name_ends(search, "header") || name_ends(search, "token"))
        found.text = after_scheme(found.text, &is_basic);
    if (is_basic || name_ends(search, "_auth") ||
        (name_ends(search, "npmAuthIdent") && !span_find(found.text, ':')))
        found.spelling = SPELLED_AS_BASIC;
    else if (is_format(search, "npm") && name_ends(search, "_password"))
        found.spelling = SPELLED_IN_BASE64;
    find_hosts(search, &found);
    add(search, found);
}

static bool is_overridden(const struct credential_search *search)
{
    const struct listing *listing = search->listing;

    for (const struct listed_setting *at = listing->settings + listing->setting_count;
         --at > search->setting;)
        if (at->type == TYPE_PAIR && same_text(at->name, search->setting->name))
            return true;
    return false;
}

/* A URL with a query, or a second login, may hold more secrets than its password. */
static void add_variable(struct credential_search *search)
{
    struct span value = unquoted(search->setting->value), login = credential_login(value);
    bool is_likely =
        name_secrecy(search->setting->name) >= SECRECY_LIKELY || credential_token(value).length;

    if (is_overridden(search))
        return;
    if (login.length && !span_find(value, '?') &&
        !credential_login(between(span_end(login), span_end(value))).length &&
        add_login(search, login, host_in(value)))
        return;
    add(search, (struct found){value, .use = is_likely ? USE_STATIC : USE_BY_NAME});
}

static void add_token(struct credential_search *search)
{
    const struct listed_setting *setting = search->setting;

    for (size_t i = 0; i < COUNT_OF(agents); i++)
        if (is_format(search, agents[i].format) && span_equal(setting->name, agents[i].name) &&
            span_equal(setting->section, agents[i].section) &&
            (*setting->value.start == '"' || is_digit(*setting->value.start)))
            add(search,
                (struct found){unquoted(setting->value), agents[i].use, .hosts = agents[i].hosts});
}

static void add_helper(struct credential_search *search)
{
    const struct listed_setting *setting = search->setting;
    struct span host = host_in(setting->section);

    if (span_starts(setting->section, "[credential ") && is_listed(setting->name, "helper") &&
        setting->value.length && host.length)
        add(search, (struct found){setting->name, USE_HELPER, .host = host,
                                   .plain = is_plain_url_of(setting->section, host)});
}

void credentials_list(const struct listing *listing, const struct listing *settings,
                      const char *file, struct buffer *reply)
{
    struct credential_search search = {listing, settings, file, reply,
                                       .names.value_size = sizeof(size_t)};
    bool is_by_setting = listing->syntax->is_all_secret || listing->syntax->read == read_json;

    for (size_t i = 0; i < listing->setting_count; i++) {
        if ((search.setting = &listing->settings[i])->type != TYPE_PAIR)
            continue;
        if (listing->syntax->is_all_secret)
            add_variable(&search);
        else if (is_by_setting)
            add_token(&search);
        else
            add_helper(&search);
    }
    for (size_t i = 0; !is_by_setting && i < listing->secret_count; i++) {
        const struct listed_secret *secret = &listing->secrets[i];

        if ((search.setting = &listing->settings[secret->setting])->type != TYPE_PAIR)
            continue;
        if (secret->form == SECRET_LOGIN)
            add_login(&search, secret->text, secret->host);
        else if (secret->form == SECRET_SETTING)
            add_setting(&search, secret);
    }
    map_free(&search.names);
}
