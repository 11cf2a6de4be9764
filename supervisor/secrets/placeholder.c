/* Makes placeholders. Clients check a token's prefix, length and alphabet, and decode a JWT. */
#include "supervisor/secrets/placeholder.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sodium.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/token.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE62 DIGITS LOWER UPPER
#define JWT_BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

enum {
    SHORTEST_BODY = 16, /* with less after it, a prefix is a good part of the secret */
    LONGEST_LABEL = 6,
    UUID_LENGTH = 36,
};

static char pick(const char *alphabet)
{
    return alphabet[randombytes_uniform((uint32_t)strlen(alphabet))];
}

/* A word that a service puts first, as in "tok_". The first word of a passphrase is none. */
static size_t label_length(const char *value)
{
    size_t length = strspn(value, LOWER);

    return length >= 2 && length <= LONGEST_LABEL && value[length] == '_' &&
                   strpbrk(value, DIGITS UPPER)
               ? length + 1
               : 0;
}

static size_t prefix_length(const char *value)
{
    static const char *const kinds[] = {"sk-",      "ant-",  "api03-",   "oat01-", "ort01-",
                                        "admin01-", "proj-", "svcacct-", "admin-", "or-v1-",
                                        "test-",    "live-", "test_",    "live_"};
    size_t length = strlen(value), at = token_prefix_length(value, length) ?: label_length(value);

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_after(value + at, kinds[i]))
            at += strlen(kinds[i]);
    return length - at >= SHORTEST_BODY || token_length(value, length) ? at : 0;
}

/* It goes by the whole body, so it tells nothing of any one byte. */
static const char *alphabet_of(const char *body)
{
    static const char *const alphabets[] = {DIGITS, DIGITS "abcdef", DIGITS "ABCDEF", DIGITS UPPER,
                                            DIGITS LOWER};

    for (size_t i = 0; strlen(body) >= SHORTEST_BODY && i < COUNT_OF(alphabets); i++) {
        const char *at = body;

        while (*at && (strchr(alphabets[i], *at) || strchr("-.:=", *at)))
            at++;
        if (!*at)
            return alphabets[i];
    }
    return BASE62;
}

/* Only what divides a long token into its parts stays. */
static void scramble(char *body)
{
    const char *alphabet = alphabet_of(body);
    size_t length = strlen(body);
    bool is_uuid = length == UUID_LENGTH && fnmatch("*-????"
                                                    "-????"
                                                    "-????"
                                                    "-*",
                                                    body, 0) == 0;
    const char *colon = strchr(body, ':');

    for (char *at = body; *at; at++) {
        bool divides = *at == '.' || (*at == '-' && is_uuid) ||
                       (*at == '=' && !at[strspn(at, "=")] && strlen(at) <= 2);

        if (at != colon && !(divides && length >= 2 * SHORTEST_BODY))
            *at = pick(alphabet);
    }
}

/* Clients choose an account and a plan by these. */
static bool is_public_claim(const char *name)
{
    static const char *const names[] = {"iss\"",   "aud\"",  "scope\"", "scp\"",
                                        "email\"", "role\"", "chatgpt_"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_after(name, names[i]))
            return true;
    return false;
}

/* Names and numbers stay, so the claims still parse, and expire when the real ones do. */
static void scramble_claims(char *json)
{
    const char *name = "";

    for (char *start = json, *end; (start = strchr(start, '"')); start = end + (*end != '\0')) {
        for (end = ++start; *end && *end != '"'; end++)
            end += *end == '\\' && end[1];
        if (*end && end[1 + strspn(end + 1, " \t\r\n")] == ':')
            name = start;
        else if (!is_public_claim(name))
            for (char *at = start; at < end; at++)
                *at = pick(BASE62);
    }
}

static bool scramble_jwt(char *token)
{
    char *claims = strchr(token, '.'), *signature = claims ? strchr(++claims, '.') : NULL;

    if (!text_after(token, "eyJ") || !signature)
        return false;

    size_t room = (size_t)(signature - claims), length;
    AUTO_FREE char *json = must_allocate(room + 1, 1);
    if (sodium_base642bin((unsigned char *)json, room, claims, room, NULL, &length, NULL,
                          JWT_BASE64) < 0 ||
        *json != '{' || strlen(json) != length)
        return false;
    scramble_claims(json);
    sodium_bin2base64(claims, room + 1, (unsigned char *)json, length, JWT_BASE64);
    *signature++ = '.';
    for (char *at = signature; *at; at++)
        *at = pick(at[1] ? BASE62 : "AQgw"); /* the last has no stray bits */
    return true;
}

char *placeholder_make(const char *value)
{
    char *text = must_copy(value);

    if (!scramble_jwt(text) || text_equal(text, value))
        scramble(text + prefix_length(value));
    return text;
}

size_t placeholder_prefix_length(const char *value)
{
    return prefix_length(value);
}
