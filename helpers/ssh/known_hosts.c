/* Reads known_hosts, whose lines are [@MARKER] NAMES TYPE KEY [COMMENT]. Others are passed over. */
#include "helpers/ssh/known_hosts.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <sodium.h>

#include "base/memory.h"
#include "base/text.h"
#include "helpers/ssh/patterns.h"
#include "helpers/ssh/protocol.h"
#include "helpers/ssh/verify.h"

#define BLANKS " \t\r"
#define HASHED "|1|"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LARGEST_KEY = 4096
};

struct known_host {
    char *line; /* a copy, which the texts below lie in */
    const char *marker, *names;
    uint8_t bytes[LARGEST_KEY];
    struct ssh_key key;
};

static void entry_free(struct known_host *entry)
{
    free(entry->line);
}

/* How many bytes the text stands for; 0 if it is not base64, or they do not fit. */
static size_t decode(const char *text, size_t length, uint8_t *out, size_t room)
{
    size_t size = 0;

    return sodium_base642bin(out, room, text, length, NULL, &size, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0
               ? size
               : 0;
}

static bool parse(struct known_host *entry)
{
    char *rest, *first = strtok_r(entry->line, BLANKS, &rest);

    if (!first || *first == '#')
        return false;
    entry->marker = *first == '@' ? first : "";
    entry->names = *first == '@' ? strtok_r(NULL, BLANKS, &rest) : first;

    const char *type = strtok_r(NULL, BLANKS, &rest), *encoded = strtok_r(NULL, BLANKS, &rest);
    size_t size = encoded ? decode(encoded, strlen(encoded), entry->bytes, LARGEST_KEY) : 0;
    return size && key_parse(cursor_over(entry->bytes, size), &entry->key) &&
           text_equal(type, entry->key.certified ? entry->key.type->certified_name
                                                 : entry->key.type->name);
}

static bool next_entry(const char **text, struct known_host *entry)
{
    while (**text) {
        const char *start = text_after(*text, BYTE_ORDER_MARK) ?: *text,
                   *end = strchrnul(start, '\n');

        *text = end + (*end == '\n');
        free(entry->line);
        entry->line = must_copy_bytes(start, (size_t)(end - start));
        if (parse(entry))
            return true;
    }
    return false;
}

/* SALT|HASH, where the hash is the name's HMAC under the salt. */
static bool hash_fits(const char *hashed, const char *name)
{
    uint8_t salt[SHA_DIGEST_LENGTH], wanted[SHA_DIGEST_LENGTH], found[SHA_DIGEST_LENGTH];
    const char *bar = strchr(hashed, '|');

    return bar && decode(hashed, (size_t)(bar - hashed), salt, sizeof salt) == sizeof salt &&
           decode(bar + 1, strlen(bar + 1), wanted, sizeof wanted) == sizeof wanted &&
           HMAC(EVP_sha1(), salt, sizeof salt, (const uint8_t *)name, strlen(name), found, NULL) &&
           memcmp(found, wanted, sizeof wanted) == 0;
}

static bool is_about(const struct known_host *entry, const char *name)
{
    const char *hashed = text_after(entry->names, HASHED);

    return hashed ? hash_fits(hashed, name) : pattern_list_fits(entry->names, ",", name);
}

/* One that names nobody is for every host that its authority is trusted with. */
static bool names_principal(struct packet_cursor principals, const char *principal)
{
    bool named = principals.left == 0;

    while (!named && principals.left) {
        struct packet_cursor one = wire_string(&principals);
        AUTO_FREE char *pattern = one.failed ? NULL : must_copy_bytes(one.at, one.left);

        named = pattern && strlen(pattern) == one.left && pattern_fits(pattern, principal);
    }
    return named;
}

/* SHA-1 has collisions that whoever asks for a certificate could use, so it will not do here. */
static bool is_certified(const struct host_claim *claim, const struct ssh_key *authority)
{
    const struct certificate *certificate = &claim->key->certificate;

    return certificate->for_host && certificate->critical_options.left == 0 &&
           certificate->valid_after <= claim->now && claim->now < certificate->valid_before &&
           names_principal(certificate->principals, claim->principal) &&
           verify_signature(authority, certificate->signature, certificate->signed_part, false);
}

enum host_standing known_hosts_judge(const char *text, const struct host_claim *claim)
{
    CLEANUP(entry_free) struct known_host entry = {0};
    struct ssh_key authority;
    bool has_authority = claim->key->certified &&
                         key_parse(claim->key->certificate.authority, &authority) &&
                         !authority.certified;
    bool listed = false, vouched_for = false;

    while (next_entry(&text, &entry)) {
        bool is_own = key_equal(&entry.key, claim->key);
        bool is_authority = has_authority && key_equal(&entry.key, &authority);

        if (!is_own && !is_authority)
            continue;
        /* Whoever has the key can go by any of the host's names, so the line's do not matter. */
        if (text_equal(entry.marker, "@revoked"))
            return HOST_REVOKED;
        if (!is_about(&entry, claim->name))
            continue;
        listed |= is_own && !*entry.marker;
        vouched_for |= is_authority && text_equal(entry.marker, "@cert-authority");
    }
    return listed || (vouched_for && is_certified(claim, &authority)) ? HOST_KNOWN : HOST_UNKNOWN;
}

bool known_hosts_has(const char *text, const char *name)
{
    CLEANUP(entry_free) struct known_host entry = {0};

    while (next_entry(&text, &entry))
        if ((!*entry.marker || text_equal(entry.marker, "@cert-authority")) &&
            is_about(&entry, name))
            return true;
    return false;
}

void known_hosts_add_name(const char *text, const struct ssh_key *key, struct buffer *out)
{
    CLEANUP(entry_free) struct known_host entry = {0};

    while (next_entry(&text, &entry)) {
        AUTO_FREE char *name = must_copy_bytes(entry.names, strcspn(entry.names, ","));
        char *bracket = *name == '[' ? strchr(name, ']') : NULL;

        if (*entry.marker || !key_equal(&entry.key, key) || strpbrk(name, "|*?!") ||
            strlen(name) > LONGEST_SSH_NAME)
            continue;
        if (bracket && bracket < strchrnul(name, ':'))
            buffer_format(out, "%.*s%s", (int)(bracket - name - 1), name + 1, bracket + 1);
        else
            buffer_format(out, !bracket && strchr(name, ':') ? "[%s]" : "%s", name);
        return;
    }
}
