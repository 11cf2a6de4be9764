/* Tells the outcome of a merge from new text. */
#pragma once

#include "base/buffer.h"

/* Whether `merged` has nothing but the two sides' own lines in their places, and conflict markers.
 */
bool is_merge_of(const struct buffer *merged, const struct buffer *ours,
                 const struct buffer *theirs);
