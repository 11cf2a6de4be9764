/* The cookies and tokens that bound hosts have issued in this run. */
#include "helpers/http/secrets/issued.h"

#include <sodium.h>

#include "audit/scan.h"
#include "helpers/http/secrets/names.h"

enum {
    GENERATION = 8192 /* this many are always remembered, and at most twice as many */
};

struct token_digest {
    unsigned char bytes[crypto_hash_sha256_BYTES];
};

static struct token_digest digest_of(struct span token)
{
    struct token_digest digest;

    crypto_hash_sha256(digest.bytes, (const unsigned char *)token.start, token.length);
    return digest;
}

/* A run can have a host store a stranger's token and read it back, and that has the same shape. */
static bool is_like_a_secret(const struct secret_table *table, struct span token)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct lent_secret *secret = table->items[i];

        if (secret->known && token.length == secret->length &&
            memcmp(token.start, secret->placeholder, secret->known) == 0)
            return true;
    }
    return false;
}

static void note(const struct issuer *issuer, struct span token)
{
    struct map *issued = issuer->table->issued;
    struct span query = query_of(issuer->target);
    AUTO_BUFFER struct buffer asked = {0};

    parameter_decode(query, &asked);
    if (token.length == 0 || is_like_a_secret(issuer->table, token) ||
        memmem(buffer_text(&asked), asked.length, token.start, token.length))
        return;
    if (issued[0].count >= GENERATION) {
        map_free(&issued[1]);
        issued[1] = issued[0];
        issued[0] = (struct map){.value_size = sizeof(size_t)};
    }

    struct token_digest digest = digest_of(token);
    *(size_t *)map_add(&issued[0], &digest, sizeof digest) = issuer->secret;
}

/* With no scheme, such as "Bearer". */
static void note_credential(const struct issuer *issuer, const char *text)
{
    const char *space = strrchr(text, ' ');

    note(issuer, span_of(space ? space + 1 : text));
}

static void note_url(const struct issuer *issuer, const char *url)
{
    struct span query = query_of(url);

    for (struct parameter each; parameter_next(&query, "&", &each);) {
        AUTO_BUFFER struct buffer name = {0}, value = {0};

        parameter_decode(each.name, &name);
        parameter_decode(each.value, &value);
        if (parameter_is_credential(buffer_text(&name), value.length))
            note(issuer, span_of(buffer_text(&value)));
    }
}

void issued_note_head(const struct issuer *issuer, const struct head *response)
{
    FOR_EACH_FIELD(name, value, &response->fields)
    {
        struct span rest = span_of(value);
        struct parameter cookie;

        if (same_word(name, "set-cookie") && parameter_next(&rest, ";", &cookie))
            note(issuer, cookie.value);
        else if (same_word(name, "location"))
            note_url(issuer, value);
        else if (header_is_credential(name))
            note_credential(issuer, value);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the scanner caps the depth
void issued_note_json(const struct issuer *issuer, struct span json, bool deep)
{
    struct cursor members = scan_object(json), elements = scan_array(json);

    for (struct span element; deep && scan_next_element(&elements, &element);)
        issued_note_json(issuer, element, deep);
    for (struct member member; scan_next_member(&members, &member);) {
        AUTO_BUFFER struct buffer name = {0}, text = {0};

        buffer_add(&name, member.key.start, member.key.length);
        if (!scan_text(member.value, &text) && deep)
            issued_note_json(issuer, member.value, deep);
        else if (header_is_credential(buffer_text(&name)))
            note_credential(issuer, buffer_text(&text));
        else
            note_url(issuer, buffer_text(&text));
    }
}

const size_t *issued_find(const struct secret_table *table, struct span token)
{
    struct token_digest digest = digest_of(token);

    return map_find(&table->issued[0], &digest, sizeof digest)
               ?: map_find(&table->issued[1], &digest, sizeof digest);
}
