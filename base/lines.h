/* The lines in which two texts differ. */
#pragma once

#include "base/buffer.h"

/* The hunks of a unified diff. Adds nothing if the texts are the same. */
void lines_diff(struct buffer *out, const struct buffer *old, const struct buffer *new);
/*
 * Whether `mixed` has what the two texts share and, wherever they differ, the lines of one or of
 * the other, as a merge of the two has.
 */
bool lines_are_mixed(const struct buffer *mixed, const struct buffer *old,
                     const struct buffer *new);
