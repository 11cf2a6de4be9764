/* A run's changes as a patch that "git apply" takes in the workspace. */
#pragma once

#include "undo/store/changes.h"

/*
 * Adds the patch for the changes within `paths`, which ends with NULL. What a patch cannot hold or
 * folds is named in comments at its top. The new side is each file as the run left it.
 */
void patch_add(struct buffer *out, const struct changes *changes, char *const *paths);

/*
 * Gives `visit` each listed change that is not folded, with its own part of that patch, or else
 * with NULL and why it has none. A folder that was made or removed has neither.
 */
typedef void patch_visitor(const struct change *change, const char *patch, const char *why_not,
                           void *context);
void patch_each(const struct changes *changes, patch_visitor *visit, void *context);
