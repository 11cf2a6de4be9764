/* Has the reader search a repository's trusted commits. */
#pragma once

#include "supervisor/guarded/trusted_commits.h"
#include "supervisor/guarded/version.h"

/* The grounds on which they let `version` take the place of `old` at the path, or NULL. */
const char *history_vouches(struct trusted_commits *commits, const char *work_tree,
                            const char *path, const struct version *version,
                            const struct version *old, bool as_program);
/* Whether the folder of objects has a blob of this content, in any commit or in none. */
bool history_holds(const char *objects, const struct version *version);
