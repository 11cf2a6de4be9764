/* What changed_run_open() does for a session, and for --step and --to. */
#pragma once

#include "cli/changed_run.h"

/* Takes the project's latest run or session as "sysgate steps" does: sets `session` or `id`. */
int changed_steps_find_latest(struct changed_run *run, struct error *error);
/* Checks the step's number, and sets `step` and `command`. */
int changed_steps_choose(struct changed_run *run, const char *number, struct error *error);
/* Loads the changes of the step, or for an undo all since it began; with no step, the whole. */
int changed_steps_load(struct changed_run *run, bool for_undo, struct error *error);
