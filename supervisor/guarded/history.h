/* Whether a file was once committed as it is now proposed. */
#pragma once

#include "supervisor/guarded/version.h"

/* Whether a commit that no run made has this at `path`, which lies in the work tree. */
bool history_has(const char *work_tree, const char *path, const struct version *version,
                 bool as_program);
