/* Messages on a helper's stream socket: a list of fields, and at most one descriptor. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/buffer.h"

enum {
    LARGEST_MESSAGE = 224 << 20
};

/* Bytes within a message. A NUL follows them, so they can be used as text. */
struct field {
    const char *data;
    size_t length;
};

#define MESSAGE_EMPTY ((struct buffer){.limit = LARGEST_MESSAGE})

void message_add(struct buffer *message, const void *bytes, size_t length);
void message_add_text(struct buffer *message, const char *text);
/* Takes the field at `*at` and moves on. False at the end, or if what is there is no field. */
bool message_next(const struct buffer *message, size_t *at, struct field *field);

/* With the descriptor, unless that is negative. */
int message_send(int socket, const struct buffer *message, int fd);
/*
 * A thread that sleeps in recvmsg() is also woken, for nothing, when its peer reads what it sent.
 * One that sleeps here is not. `patience` may be NULL.
 */
int message_await(int socket, const struct timespec *patience);
/* Replaces the message. With `fd`, that receives the descriptor or -1; without, none is taken. */
int message_receive(int socket, struct buffer *message, int *fd);
/*
 * Takes no descriptor, and gives up on a message that is still trickling in at the deadline, which
 * is on clock_milliseconds(). Silence is for the socket's own time limit to end.
 */
int message_receive_by(int socket, struct buffer *message, int64_t deadline);
