/*
 * The certificates that servers are verified against: the system's, and those that SSL_CERT_FILE
 * and its like name in sysgate's own environment.
 */
#pragma once

#include "base/buffer.h"

/* Before the command starts, since it may be able to change one of the files. */
void roots_read(void);
/* As PEM, with nothing else that the files hold. */
const struct buffer *roots_text(void);
/* The path of the system's bundle, or NULL if it has none. */
const char *roots_system_file(void);
