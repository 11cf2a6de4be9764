/* The roots that servers are verified against. */
#pragma once

#include <openssl/ssl.h>

#include "base/buffer.h"

/* From now on, the context's connections trust the certificates in `pem` and no others. */
void trust_roots(SSL_CTX *context, const struct buffer *pem);
