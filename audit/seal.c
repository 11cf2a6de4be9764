/* The signature on a line of a log. */
#include "audit/seal.h"

#include <sodium.h>

#include "audit/chain.h"

bool seal_is_due(struct span op)
{
    return span_equal(op, "start") || span_equal(op, "checkpoint") || span_equal(op, "end");
}

void seal_add(const struct key *key, char *line, size_t length)
{
    unsigned char signature[SIGNATURE_SIZE];
    char *seal = line + length - LINK_LENGTH;

    key_sign(key, line, length, signature);
    memmove(seal + SEAL_LENGTH, seal, LINK_LENGTH + 1);
    sodium_bin2hex(stpcpy(seal, SEAL_OPENING), 2 * SIGNATURE_SIZE + 1, signature, SIGNATURE_SIZE);
    seal[SEAL_LENGTH - 1] = '"';
}
