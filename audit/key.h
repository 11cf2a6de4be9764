/* Ed25519 keys, in the PEM files that OpenSSL also reads and writes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

enum {
    KEY_HEX_LENGTH = 64,
    SIGNATURE_SIZE = 64,
};

struct public_key {
    unsigned char bytes[KEY_HEX_LENGTH / 2];
};

struct key_hex {
    char text[KEY_HEX_LENGTH + 1];
};

/* It lives in pages that no child process gets, and that no core dump holds. */
struct key;

#define AUTO_KEY CLEANUP(key_release)

/* Writes a new private key to `path`, and its public half to `public_path`. Replaces nothing. */
int key_generate(const char *path, const char *public_path, struct public_key *out,
                 struct error *error);

/*
 * Loading has two steps. The first only has the kernel copy the file into those pages, so a fork
 * that follows it finds no trace of the key on the stack or in a register either.
 */
int key_read(int fd, struct key **out, struct error *error);
int key_decode(struct key *key, struct error *error);
/* Passes a decoded key on a stream socket, from those pages straight to the like. */
int key_send(const struct key *key, int socket);
int key_receive(int socket, struct key **out);
void key_release(struct key **key);

bool key_is_private(const struct key *key);
const struct public_key *key_public(const struct key *key);
struct key_hex key_in_hex(const struct public_key *key);
void key_sign(const struct key *key, const void *message, size_t length,
              unsigned char signature[SIGNATURE_SIZE]);
