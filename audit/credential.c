/* Finds what looks like a credential. Each form has its finder in audit/credential/. */
#include "audit/credential.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "audit/credential/search.h"
#include "audit/credential/seen.h"
#include "base/array.h"
#include "base/text.h"

enum {
    NAME_SIZE = 256,
    CREDIT_PER_BYTE = 32,
};

/* Names are matched as "_NAME_", so that "_KEY_" is a whole word anywhere in the name. */
static const char *const variable_words[] = {
    "TOKEN_",     "SECRET_",  "SECRETS_",   "PASSWORD",        "PASSWD",    "PASSPHRASE",
    "_PASS_",     "_KEY_",    "_KEYS_",     "APIKEY_",         "_PAT_",     "_JWT_",
    "_AUTH_",     "_COOKIE_", "CREDENTIAL", "_AUTHORIZATION_", "_WEBHOOK_", "_CONNECTION_STRING_",
    "MYSQL_PWD_",
};

/* These say where a credential is, and masking them would hide who went there. */
static const char *const location_names[] = {
    "*_FILE_",           "*_DIR_", "*_PATH_", "*_SOCK_", "_GOOGLE_APPLICATION_CREDENTIALS_",
    "_GIT_CONFIG_KEY_*",
};

/* Spells the name, or the end of a long one, as "_NAME_". */
static void spell(struct span name, char out[NAME_SIZE])
{
    size_t length = MIN(name.length, NAME_SIZE - 3);
    const char *first = name.start + name.length - length;

    out[0] = '_';
    for (size_t i = 0; i < length; i++)
        out[i + 1] = (char)(is_one_of(first[i], "-.") ? '_' : toupper((unsigned char)first[i]));
    memcpy(out + length + 1, "_", 2);
}

bool credential_is_variable(struct span name)
{
    char spelled[NAME_SIZE];
    bool found = false;

    spell(name, spelled);
    for (size_t i = 0; i < COUNT_OF(variable_words) && !found; i++)
        found = strstr(spelled, variable_words[i]);
    for (size_t i = 0; i < COUNT_OF(location_names) && found; i++)
        found = fnmatch(location_names[i], spelled, 0) != 0;
    return found;
}

struct span credential_in_url(const char *authority)
{
    return url_password((struct span){authority, strcspn(authority, BLANKS)});
}

static bool assigns(const char *argument)
{
    return argument[strcspn(argument, "=" BLANKS)] == '=';
}

static struct argument classify(const char *text, const char *previous)
{
    size_t length = strlen(previous);
    bool is_script = length <= strlen("-euxc") && previous[0] == '-' && previous[length - 1] == 'c';
    bool is_assignment =
        assigns(text) && (assigns(previous) || text_equal(previous, "-e") ||
                          is_listed((struct span){previous, length}, "env --env export"));

    return (struct argument){
        text, text + strlen(text), is_script,
        .is_plain = !is_script && (is_assignment || text[0] == '-' || !strpbrk(text, BLANKS))};
}

static struct search start_search(struct span list, bool *hidden, struct seen *seen)
{
    return (struct search){list, hidden, seen, .credit = CREDIT_PER_BYTE * (int64_t)list.length};
}

void credential_find(struct span list, const char *folder, struct seen *seen, bool *hidden)
{
    struct search search = start_search(list, hidden, seen);
    AUTO_FREE struct argument *arguments = NULL;
    size_t count = 0;

    for (const char *at = list.start; at < span_end(list); at = arguments[count++].end + 1) {
        arguments = array_grow(arguments, count, sizeof *arguments);
        arguments[count] = classify(at, count ? arguments[count - 1].start : "");
        find_pairs(&search, &arguments[count]);
        find_urls(&search, &arguments[count]);
        find_key_blocks(&search, &arguments[count]);
    }
    find_in_commands(&search, arguments, count);

    /* Last, so that a value goes even where it comes before its name. Never the program's name. */
    for (size_t i = 1; i < count; i++)
        find_repeats(&search, &arguments[i], folder);
}

void credential_note_variable(struct seen *seen, const char *variable)
{
    const char *equals = strchr(variable, '=');

    if (!equals || strnlen(equals + 1, SEEN_SHORTEST) < SEEN_SHORTEST)
        return;

    enum secrecy secrecy = name_secrecy(between(variable, equals));
    if (!secrecy && !strchr(equals, '@'))
        return;

    struct argument value = {equals + 1, equals + strlen(equals), .is_plain = true};
    AUTO_FREE bool *hidden = must_allocate((size_t)(value.end - equals), sizeof *hidden);
    struct search search = start_search(between(value.start, value.end + 1), hidden, seen);

    search_offer(&search, between(value.start, value.end), secrecy);
    find_urls(&search, &value);
}
