/* Starting OpenSSL, in a helper that is not yet confined and so can still read its settings. */
#pragma once

#include <openssl/crypto.h>
#include <stdbool.h>

/*
 * A standalone build has its own OpenSSL. The system's settings are for another, and may name
 * modules and algorithms that this one cannot load.
 */
static inline bool openssl_start(void)
{
#ifdef STANDALONE
    return OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
#else
    return OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL);
#endif
}
