/* Checks the signature on a line of a log. */
#pragma once

#include "audit/seal.h"

enum seal {
    SEAL_ABSENT,
    SEAL_FALSE,
    SEAL_TRUE,
};

enum seal seal_check(const struct public_key *key, struct span line);
/* Reads the value of a start record's `public_key`. */
bool seal_read_key(struct span value, struct public_key *out);
