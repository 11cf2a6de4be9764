/* The host that a client names in the first bytes of a connection. Nothing here does I/O. */
#pragma once

#include "helpers/net/protocol.h"

/* `bytes` is everything that the client has sent so far. */
enum first_message_result first_message_read(const uint8_t *bytes, size_t length,
                                             struct first_message *parsed);
/* Whether the first bytes of a proxy's reply to a CONNECT say yes. */
bool first_message_grants_tunnel(const uint8_t *bytes, size_t length);
