/* Reads SSH's public keys, and the certificates of OpenSSH's PROTOCOL.certkeys. */
#include "helpers/ssh/key.h"

#include <arpa/inet.h>
#include <sodium.h>

#include "base/array.h"

#define NAMES(stem, domain) stem domain, stem "-cert-v01@openssh.com"

enum {
    CERTIFICATE_FOR_HOST = 2
};

static const struct key_type types[] = {
    {NAMES("ssh-ed25519", ""), 1, .family = KEY_ED25519},
    {NAMES("ssh-rsa", ""), 2, .family = KEY_RSA},
    {NAMES("ecdsa-sha2-nistp256", ""), 2, KEY_ECDSA, "nistp256", "P-256", "SHA256"},
    {NAMES("ecdsa-sha2-nistp384", ""), 2, KEY_ECDSA, "nistp384", "P-384", "SHA384"},
    {NAMES("ecdsa-sha2-nistp521", ""), 2, KEY_ECDSA, "nistp521", "P-521", "SHA512"},
    {NAMES("sk-ssh-ed25519", "@openssh.com"), 2, .family = KEY_OTHER},
    {NAMES("sk-ecdsa-sha2-nistp256", "@openssh.com"), 3, .family = KEY_OTHER},
    {NAMES("ssh-dss", ""), 4, .family = KEY_OTHER},
};

static uint64_t take_wide_number(struct packet_cursor *cursor)
{
    uint64_t high = cursor_number(cursor, sizeof(uint32_t));

    return high << 32 | cursor_number(cursor, sizeof(uint32_t));
}

/* What has been read of `start`, now that only `rest` is left. */
static struct packet_cursor read_so_far(struct packet_cursor start,
                                        const struct packet_cursor *rest)
{
    return cursor_take(&start, start.left - rest->left);
}

static void take_certificate(struct packet_cursor whole, struct packet_cursor *rest,
                             struct certificate *out)
{
    take_wide_number(rest); /* the serial number */
    out->for_host = cursor_number(rest, sizeof(uint32_t)) == CERTIFICATE_FOR_HOST;
    wire_string(rest); /* its label */
    out->principals = wire_string(rest);
    out->valid_after = take_wide_number(rest);
    out->valid_before = take_wide_number(rest);
    out->critical_options = wire_string(rest);
    wire_string(rest); /* extensions */
    wire_string(rest); /* reserved */
    out->authority = wire_string(rest);
    out->signed_part = read_so_far(whole, rest);
    out->signature = wire_string(rest);
}

bool key_parse(struct packet_cursor bytes, struct ssh_key *out)
{
    struct packet_cursor rest = bytes, name = wire_string(&rest);
    const struct key_type *type = types;

    while (!wire_is(name, type->name) && !wire_is(name, type->certified_name))
        if (++type == types + COUNT_OF(types))
            return false;
    *out = (struct ssh_key){type, .certified = wire_is(name, type->certified_name)};
    if (out->certified)
        wire_string(&rest); /* a nonce */

    struct packet_cursor fields = rest;
    for (int i = 0; i < type->field_count; i++)
        wire_string(&rest);
    out->fields = read_so_far(fields, &rest);
    if (out->certified)
        take_certificate(bytes, &rest, &out->certificate);
    return cursor_finished(&rest);
}

bool key_equal(const struct ssh_key *a, const struct ssh_key *b)
{
    return a->type == b->type && wire_equal(a->fields, b->fields);
}

void key_add_fingerprint(struct buffer *out, const struct ssh_key *key)
{
    enum {
        VARIANT = sodium_base64_VARIANT_ORIGINAL_NO_PADDING
    };
    const char *name = key->type->name;
    uint32_t length = htonl((uint32_t)strlen(name));
    uint8_t hash[crypto_hash_sha256_BYTES];
    char text[2 * sizeof hash];
    crypto_hash_sha256_state state;

    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, (const uint8_t *)&length, sizeof length);
    crypto_hash_sha256_update(&state, (const uint8_t *)name, strlen(name));
    crypto_hash_sha256_update(&state, key->fields.at, key->fields.left);
    crypto_hash_sha256_final(&state, hash);
    buffer_format(out, "SHA256:%s",
                  sodium_bin2base64(text, sizeof text, hash, sizeof hash, VARIANT));
}
