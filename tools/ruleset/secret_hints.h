/* The lines of [secrets] that a project may want, going by its files and the user's. */
#pragma once

#include "base/buffer.h"

/* Adds the section with each line as a comment, or nothing if there is none. No value is in it. */
void secret_hints_add(struct buffer *out, const char *workspace);
