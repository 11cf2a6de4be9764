/* The names of credentials. */
#include "helpers/http/secrets/names.h"

#include <ctype.h>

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

/* What is kept with an object, marks a place in a list, or is for someone on the way. */
static bool is_for_something_else(const char *spelled)
{
    return has_any(spelled, WORDS("meta", "idempoten", "websocket", "csrf", "xsrf", "continu",
                                  "page", "next", "cache", "partition", "routing", "encrypt",
                                  "locktoken", "synctoken", "public", "proxy", "surrogate"));
}

bool header_is_credential(const char *name)
{
    char spelled[NAME_SIZE];

    return spell((struct span){name, strlen(name)}, spelled) &&
           ends_in_any(spelled, WORDS("authorization", "authentication", "auth", "token", "key",
                                      "secret", "password", "credential", "credentials", "jwt")) &&
           !is_for_something_else(spelled);
}

bool cookie_is_credential(struct span name)
{
    char spelled[NAME_SIZE];

    return spell(name, spelled) && !is_for_something_else(spelled) &&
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
