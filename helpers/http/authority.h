/* The run's certificate authority. Its key is made here, and never leaves this process. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

#include "base/buffer.h"

/* Makes it, and adds its certificate to `pem`. */
bool authority_create(struct buffer *pem);
/* Gives the connection a certificate for the host, which is a name or an address. */
bool authority_vouch(SSL *tls, const char *host);
bool host_is_address(const char *host);
