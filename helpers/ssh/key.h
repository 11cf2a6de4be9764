/* SSH's public keys and certificates. */
#pragma once

#include "base/buffer.h"
#include "helpers/ssh/wire.h"

enum key_family {
    KEY_ED25519,
    KEY_ECDSA,
    KEY_RSA,
    KEY_OTHER, /* a user may have one, but nothing is verified with it */
};

struct key_type {
    const char *name, *certified_name;
    int field_count;
    enum key_family family;
    const char *curve, *group, *digest; /* for ECDSA: SSH's name, and then OpenSSL's */
};

struct certificate {
    bool for_host;
    struct packet_cursor principals, critical_options;
    uint64_t valid_after, valid_before;
    struct packet_cursor authority, signed_part, signature;
};

/* It points into the bytes that it was read from. */
struct ssh_key {
    const struct key_type *type;
    struct packet_cursor fields; /* the numbers, which a key and its certificate have in common */
    bool certified;
    struct certificate certificate;
};

/* False unless the bytes are exactly one key or certificate of a known type. */
bool key_parse(struct packet_cursor bytes, struct ssh_key *out);
/* A certificate counts as the key that it certifies. */
bool key_equal(const struct ssh_key *a, const struct ssh_key *b);
/* Adds "SHA256:...", as `ssh-add -l` shows it. */
void key_add_fingerprint(struct buffer *out, const struct ssh_key *key);
