/* Names in JSON that a program must be able to get back byte for byte. */
#pragma once

#include "base/buffer.h"

/* Adds the member `key`, and if `text` is not UTF-8, its bytes as `key`_hex. */
void json_add_exact(struct buffer *out, const char *key, const char *text);
