/* An undo that fails half-way takes back what it has done. */
#pragma once

#include "undo/plan.h"

/*
 * Whether a step has failed. An undo bears with that if it is forced, or if `own` shows that it has
 * let a file go for good, unless it would leave half a unit.
 */
bool rollback_is_due(const struct undo_plan *plan, const struct changes *own);
/*
 * Undoes `own`, the changes that carrying out `plan` has made, whose store is in `run_folder`. If
 * that succeeds, the store is removed and the plan's steps are due again. `has_gaps` if its saver
 * gave up.
 */
void rollback(struct undo_plan *plan, struct changes *own, bool has_gaps, const char *run_folder);
