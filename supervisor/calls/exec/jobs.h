/*
 * Under --steps, what an exec by the agent means: a command, housekeeping, or the agent going on as
 * another program. This decides only how the work is listed, and no verdict rests on it.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/calls/exec/plan.h"

/* With the names lock held, for an exec that can be loaded: sets the plan's `role`. */
void jobs_plan(struct call *call, struct plan *plan);
/*
 * Once the exec has been made, cannot be watched, or was denied: acts on that role. `tid` is the
 * caller's id by then.
 */
void jobs_apply(struct call *call, const struct plan *plan, pid_t tid);
