/* What stands in the place of a file's secrets. */
#pragma once

#include "supervisor/secrets/secrets.h"

/*
 * Adds the masked copy of `text`. It has the same length, so that it agrees with `stat`, which is
 * not trapped; and each setting stays within the bytes that it had.
 */
void stand_in_copy(const struct buffer *text, const struct secrets *secrets, struct buffer *out);

/* Before two versions of a file are shown: covers in both the secrets that `source` has. */
void stand_in_for_diff(const char *format, const struct buffer *source, struct buffer *old,
                       struct buffer *new);
