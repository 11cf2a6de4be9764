/*
 * Gives a new program its label. If the caller's program opens a section, the new one comes under
 * it, unless it is that same program. If the new one matches a section's command, it opens that.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/calls/exec/plan.h"

/*
 * With the names lock held: sets the plan's `label`. The caller counts as having that until
 * placing_end(), so the exec is judged, asked about and recorded as the new program's first act.
 */
void placing_plan(struct call *call, struct plan *plan);
void placing_end(struct plan *plan);
/* For a process that is stopped just after that exec. Returns NULL, or why it must not go on. */
const char *placing_apply(struct call *call, struct plan *plan);
/* Before an exec that cannot be watched. Refuses it if the program would have to lose rights. */
int placing_apply_unwatched(struct call *call, const struct plan *plan);
