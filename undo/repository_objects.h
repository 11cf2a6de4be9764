/* What an undo does about a repository's objects. */
#pragma once

#include "undo/repositories.h"

/* If the repository stays, marks as done each step that would remove an object from it. */
void objects_keep(struct undo_plan *plan, const struct repository *repository);
/* Says so if a ref, log or index would go back to an object that is gone. The caller frees that. */
char *objects_find_missing(const struct undo_plan *plan, const struct repository *repository);
