/* A run's changes as a patch that "git apply" takes in the workspace. */
#pragma once

#include "undo/store/changes.h"

/*
 * Adds the patch for the changes within `paths`, which ends with NULL. What a patch cannot hold is
 * named in comments at its top. The new side is each file as the run left it.
 */
void patch_add(struct buffer *out, const struct changes *changes, char *const *paths);
