/* Reads a name as words, so that db_password, dbPassword and --db-password are all one. */
#include "audit/credential/name.h"

#include <sys/param.h>

#include "audit/credential/bytes.h"
#include "base/array.h"

enum {
    LONGEST_NAME = 64,
    MOST_WORDS = 8,
};

static const struct ending {
    const char *text;
    size_t length;
    enum secrecy secrecy;
    bool whole; /* only as a word of its own: not "bypass" or "monkey" */
} endings[] = {
#define ANY(text, secrecy)                               \
    {                                                    \
        text, sizeof(text) - 1, SECRECY_##secrecy, false \
    }
#define WORD(text, secrecy)                             \
    {                                                   \
        text, sizeof(text) - 1, SECRECY_##secrecy, true \
    }
    ANY("password", PHRASE),     ANY("passwd", PHRASE),        ANY("passphrase", PHRASE),
    ANY("passcode", CERTAIN),    ANY("token", CERTAIN),        ANY("secret", CERTAIN),
    ANY("apikey", CERTAIN),      ANY("accesskey", CERTAIN),    ANY("secretkey", CERTAIN),
    ANY("privatekey", CERTAIN),  ANY("authkey", CERTAIN),      ANY("storepass", CERTAIN),
    ANY("keypass", CERTAIN),     WORD("sshpass", CERTAIN),     WORD("dbpass", CERTAIN),
    WORD("rootpw", CERTAIN),     WORD("bindpw", CERTAIN),      WORD("requirepass", CERTAIN),
    WORD("masterauth", CERTAIN), WORD("psk", CERTAIN),         WORD("authorization", LIKELY),
    WORD("pass", LIKELY),        WORD("auth", LIKELY),         WORD("jwt", LIKELY),
    WORD("bearer", LIKELY),      WORD("cookie", LIKELY),       WORD("pwd", LIKELY),
    WORD("pw", LIKELY),          WORD("passin", LIKELY),       WORD("passout", LIKELY),
    WORD("otp", LIKELY),         WORD("key", POSSIBLE),        WORD("keys", POSSIBLE),
    WORD("secrets", POSSIBLE),   WORD("credential", POSSIBLE), WORD("credentials", POSSIBLE),
    WORD("creds", POSSIBLE),     WORD("pat", POSSIBLE),        WORD("sig", POSSIBLE),
    WORD("signature", POSSIBLE), WORD("salt", POSSIBLE),       WORD("pepper", POSSIBLE),
    WORD("sessionid", POSSIBLE), WORD("webhook", POSSIBLE),    WORD("mnemonic", PHRASE),
    WORD("login", POSSIBLE),     WORD("oauth", POSSIBLE),
};

static const char secret_keys[] = "api access secret private account master encryption signing "
                                  "license licence subscription app application auth client "
                                  "shared preshared session admin service functions storage";
/* Before "key" or "token", these make it something else. */
static const char other_kinds[] = "public pub primary foreign sort partition cache hash config "
                                  "idempotency object gpg max min num next page continuation "
                                  "pad eos bos unk sep cls mask stop start end first last per "
                                  "recv send delete export";
/* At the start, these make it a switch. */
static const char switches[] = "no ask use with without enable disable skip has is show require "
                               "prompt allow";
/* After a secret's name, these leave it one. */
static const char forms[] = "value string str text b64 base64 hex data base plain raw hash";
/* And these make it something about the secret. */
static const char attributes[] =
    "file files dir path sock url uri endpoint host port name names id ids arn ref type kind mode "
    "method provider providers helper helpers store backend header prefix field env var length "
    "len size limit count "
    "budget ttl timeout expiry expires lifetime age days policy format algorithm enabled disabled "
    "required stdin fd command cmd user username version scope region prompt";

struct name_words {
    struct span at[MOST_WORDS]; /* the last word first */
    size_t count;
};

static bool starts_word(const char *at)
{
    return is_capital(at[0]) && (is_small(at[-1]) || is_small(at[1]));
}

/* Digits only divide words, so PASSWORD2 is a password; but "b64" keeps its own. */
static void split(struct span name, struct name_words *words)
{
    const char *first = span_end(name) - MIN(name.length, LONGEST_NAME), *at = span_end(name);

    for (words->count = 0; words->count < MOST_WORDS;) {
        while (at > first && !is_letter(at[-1]))
            at--;
        if (at == first)
            return;

        const char *end = at + (span_starts(between(at, span_end(name)), "64") ? 2 : 0);
        for (at--; at > first && is_letter(at[-1]) && !starts_word(at);)
            at--;
        words->at[words->count++] = between(at, end);
    }
}

static enum secrecy of_word(struct span word)
{
    for (const struct ending *ending = endings; ending < endings + COUNT_OF(endings); ending++) {
        size_t length = ending->length;

        if ((ending->whole ? word.length == length : word.length >= length) &&
            (span_end(word)[-1] | ' ') == ending->text[length - 1] &&
            strncasecmp(span_end(word) - length, ending->text, length) == 0)
            return ending->secrecy;
    }
    return SECRECY_NONE;
}

/* Of the name as if it ended with this word. */
static enum secrecy ending_with(const struct name_words *words, size_t index, bool in_capitals)
{
    enum secrecy secrecy = of_word(words->at[index]);

    if (!secrecy)
        return SECRECY_NONE;

    struct span before = index + 1 < words->count ? words->at[index + 1] : (struct span){0};
    if (is_listed(words->at[index], "key keys token") && is_listed(before, other_kinds))
        return SECRECY_NONE;
    if (is_listed(before, "ask existing pull"))
        return SECRECY_NONE;
    if (is_listed(words->at[index], "key") && is_listed(before, secret_keys))
        return SECRECY_CERTAIN;
    if (before.length && in_capitals && !is_listed(words->at[index], "login oauth"))
        return MAX(secrecy, SECRECY_CERTAIN);
    return secrecy;
}

enum secrecy name_secrecy(struct span name)
{
    struct span tail = between(span_end(name) - MIN(name.length, LONGEST_NAME), span_end(name));
    bool in_capitals = is_made_of(tail, is_capital, "_0123456789");
    enum secrecy secrecy = SECRECY_NONE;
    struct name_words words;
    size_t found = 0;

    split(name, &words);
    while (found < words.count && !(secrecy = ending_with(&words, found, in_capitals)))
        found++;
    if (!secrecy || (words.count > 1 && is_listed(words.at[words.count - 1], switches)))
        return SECRECY_NONE;
    if (found && is_listed(words.at[0], attributes))
        return is_listed(words.at[found], "webhook") || span_equal(name, "secret_id")
                   ? SECRECY_POSSIBLE
                   : SECRECY_NONE;
    while (found && is_listed(words.at[found - 1], forms))
        found--;
    return found == 0 || in_capitals ? secrecy : SECRECY_POSSIBLE;
}
