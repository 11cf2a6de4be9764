/* Checks the signature on a line of a log. */
#include "tools/log/seal_check.h"

#include <sodium.h>

#include "audit/chain.h"
#include "base/memory.h"

/* One spelling only, or the last line could be changed, and its digest with it, and still pass. */
static bool read_hex(const char *hex, unsigned char *out, size_t size)
{
    return strspn(hex, "0123456789abcdef") == 2 * size && hex[2 * size] == '"' &&
           sodium_hex2bin(out, size, hex, 2 * size, NULL, NULL, NULL) == 0;
}

enum seal seal_check(const struct public_key *key, struct span line)
{
    unsigned char signature[SIGNATURE_SIZE];

    if (line.length < SEAL_LENGTH + LINK_LENGTH)
        return SEAL_ABSENT;

    size_t length = line.length - SEAL_LENGTH;
    const char *seal = line.start + length - LINK_LENGTH;
    if (memcmp(seal, SEAL_OPENING, strlen(SEAL_OPENING)) != 0)
        return SEAL_ABSENT;
    if (!read_hex(seal + strlen(SEAL_OPENING), signature, sizeof signature))
        return SEAL_FALSE;

    AUTO_FREE char *message = must_copy_bytes(line.start, length);
    memcpy(message + length - LINK_LENGTH, seal + SEAL_LENGTH, LINK_LENGTH);
    return crypto_sign_verify_detached(signature, (unsigned char *)message, length, key->bytes) == 0
               ? SEAL_TRUE
               : SEAL_FALSE;
}

bool seal_read_key(struct span value, struct public_key *out)
{
    return value.length == KEY_HEX_LENGTH + 2 &&
           read_hex(value.start + 1, out->bytes, sizeof out->bytes);
}
