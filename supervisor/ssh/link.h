/* Messages of the agent protocol, on a blocking socket. Each has its length before it. */
#pragma once

#include "base/buffer.h"

/* Replaces the message, which is never empty. -EPIPE at the end; -EMSGSIZE for a length of 0, or
 * too much. */
int agent_link_receive(int socket, struct buffer *message);
int agent_link_send(int socket, const void *message, size_t length);
/* Connects to the socket file that `pin`, an O_PATH descriptor, is for. */
int agent_link_open(int pin);
/* The same for a socket that is already made. */
int agent_link_connect(int socket, int pin);
