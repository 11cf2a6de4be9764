/*
 * The two TLS handshakes of a connection. The client's waits at its hello until the server has been
 * verified, so a client never gets further than it would have alone, and both sides end up speaking
 * the version of HTTP that they would have agreed on.
 */
#pragma once

#include "helpers/http/link.h"

bool handshake_prepare(const struct buffer *roots);
void handshake_begin(struct link *link);
/* Returns true once both are done. If either fails, that is reported and the link is ended. */
bool handshake_advance(struct link *link);
/* The server's again, on a new wire. 0 once it has agreed to the same; -EAGAIN until then. */
int handshake_repeat(struct link *link);
bool handshake_chose_http2(const struct link *link);
