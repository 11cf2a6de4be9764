/* The names of credentials. */
#include "helpers/http/secrets/names.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

enum {
    NAME_SIZE = 128
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Servers differ in the case and the marks that they heed. False if it is too long for a name. */
static bool spell(struct span name, char out[NAME_SIZE])
{
    size_t length = 0;

    for (size_t i = 0; i < name.length && length < NAME_SIZE - 1; i++)
        if (isalnum((unsigned char)name.start[i]))
            out[length++] = (char)tolower((unsigned char)name.start[i]);
    out[length] = '\0';
    return length < NAME_SIZE - 1;
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strstr(text, *words))
        words++;
    return *words;
}

static bool ends_in_any(const char *text, const char *const *words)
{
    size_t length = strlen(text);

    while (*words &&
           !(length >= strlen(*words) && text_equal(text + length - strlen(*words), *words)))
        words++;
    return *words;
}

/* A word ends at a mark, or where a capital follows a small letter. */
static bool has_word(struct span name, const char *const *words)
{
    for (size_t start = 0, end = 0; start < name.length; start = end += end == start) {
        while (end < name.length && isalnum((unsigned char)name.start[end]) &&
               !(end > start && isupper((unsigned char)name.start[end]) &&
                 islower((unsigned char)name.start[end - 1])))
            end++;
        for (const char *const *word = words; *word; word++)
            if (strlen(*word) == end - start &&
                strncasecmp(name.start + start, *word, end - start) == 0)
                return true;
    }
    return false;
}

/* What is kept with an object, marks a place in a list, or is for someone on the way. */
static bool is_for_something_else(struct span name, const char *spelled)
{
    return has_word(name, WORDS("meta", "page", "next")) ||
           has_any(spelled,
                   WORDS("metadata", "idempoten", "websocket", "csrf", "xsrf", "continu",
                         "pagetoken", "nexttoken", "cache", "partition", "routing", "encrypt",
                         "locktoken", "synctoken", "public", "proxy", "surrogate"));
}

bool header_is_credential(const char *name)
{
    const struct span text = {name, strlen(name)};
    char spelled[NAME_SIZE];

    return spell(text, spelled) &&
           ends_in_any(spelled,
                       WORDS("authorization", "authentication", "auth", "token", "key", "secret",
                             "password", "passphrase", "credential", "credentials", "jwt")) &&
           !is_for_something_else(text, spelled);
}

bool cookie_is_credential(struct span name)
{
    char spelled[NAME_SIZE];

    return spell(name, spelled) && !is_for_something_else(name, spelled) &&
           has_any(spelled, WORDS("sess", "sid", "token", "auth", "key", "secret", "jwt"));
}

bool parameter_is_credential(const char *name, size_t value_length)
{
    char spelled[NAME_SIZE];

    spell((struct span){name, strlen(name)}, spelled);
    if (text_equal(spelled, "key"))
        return value_length >= USUAL_TOKEN;
    return text_equal(spelled, "token") || text_equal(spelled, "auth") ||
           ends_in_any(spelled, WORDS("accesstoken", "apitoken", "authtoken", "privatetoken",
                                      "jobtoken", "bearertoken", "apikey", "accesskey",
                                      "accesskeyid", "subscriptionkey", "authorization",
                                      "clientsecret", "password", "passwd", "credential", "jwt"));
}

bool field_is_credential(const char *name, bool beside_secret)
{
    char spelled[NAME_SIZE];

    if (!beside_secret)
        return parameter_is_credential(name, 0);
    spell((struct span){name, strlen(name)}, spelled);
    return text_equal(spelled, "accesstoken") || text_equal(spelled, "privatetoken") ||
           text_equal(spelled, "jobtoken") || text_equal(spelled, "apikey");
}
