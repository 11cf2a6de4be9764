/*
 * Resumes TLS with a server that has verified before. Reading and checking its certificates is the
 * largest part of what a new connection costs.
 */
#pragma once

#include <openssl/ssl.h>

/* For the context of connections to servers, each of which has its link as application data. */
void sessions_keep(SSL_CTX *context);
/* Offers the latest session with the link's host and port, if there is one. */
void sessions_offer(SSL *server);
