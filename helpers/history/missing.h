/* Whether an older version of git's refs, logs or index names an object that is gone. */
#pragma once

#include "helpers/history/objects.h"
#include "helpers/message.h"

/*
 * Adds a field to `out`, in hex, for the first object that `old` names, `present` does not, and
 * `objects` lack. Each of the two is an index, or lines that start with ids as refs and logs do.
 */
void missing_find(struct objects *objects, struct field old, struct field present,
                  struct buffer *out);
