/* Puts a file's secrets back into what a run has made of its masked copy. */
#pragma once

#include "helpers/secrets/listing.h"

/*
 * `shown` has the length of `real`, and each setting in the same place. With `only_shown`, a secret
 * that `edited` has no trace of stays out. Returns NULL, or why not, which the caller frees.
 */
char *restore_secrets(const struct listing *real, struct span shown, struct span edited,
                      bool only_shown, struct buffer *out);
