/* Verifies the signatures of hosts, and of their authorities. */
#pragma once

#include "helpers/ssh/key.h"

/* For ed25519, ECDSA and RSA. Only `with_sha1` will RSA's oldest form do. */
bool verify_signature(const struct ssh_key *key, struct packet_cursor signature,
                      struct packet_cursor data, bool with_sha1);
