/*
 * Resumes TLS with a server that has verified before. That spares reading and checking its
 * certificates, and over TLS 1.2 a round trip too.
 */
#pragma once

#include <openssl/ssl.h>

/* For the context of connections to servers, each of which has its link as application data. */
void sessions_keep(SSL_CTX *context);
/* Offers the latest session with the link's host and port, if there is one. */
void sessions_offer(SSL *server);
