/* The line of [secrets] that would let a run use a credential which it has been refused. */
#pragma once

#include "base/buffer.h"

/* The hosts that a well-known variable's token is for, or NULL. */
const char *advice_hosts_of(const char *variable);

/* These add "to use it unread: --secret ...", or add nothing and return false. */
bool advice_bind_variable(struct buffer *out, const char *name);
bool advice_bind_socket(struct buffer *out, const char *address);
/* `shown` is the path as a notice has it. */
bool advice_bind_file(struct buffer *out, const char *path, const char *shown);
