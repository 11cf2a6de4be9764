/* The commits that a repository's refs name at this moment. */
#pragma once

#include "base/buffer.h"

enum {
    MOST_REFS = 4096
};

/* Adds each in hex, on a line of its own. `folder` is a descriptor of the common git folder. */
void refs_list(int folder, struct buffer *out);
