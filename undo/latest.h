/* Which run "last" means to the commands that deal in a run's changes. */
#pragma once

#include "audit/store.h"

#define HELD_FOLDER "held" /* in a run's folder */

/*
 * Finds the latest run, in the project of the current directory, that changed or held something or
 * may have. If none did, it is that project's latest run; -ENOENT if the project has none.
 */
int latest_run(const struct run_list *list, struct run_id *out, struct error *error);
