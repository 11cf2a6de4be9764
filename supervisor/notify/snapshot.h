/*
 * Gets a caller's registers for a stack trace. Only a thread that is stopped under ptrace shows
 * them, and one that waits for its answer cannot stop. So a call that has changed nothing is sent
 * back, the thread stops on its way, and the trace is taken when the same call comes again.
 *
 * If either function returns true, the call's outcome must be OUTCOME_STOP.
 */
#pragma once

#include "supervisor/calls/call.h"

/* Before the handler runs. */
bool snapshot_before(struct call *call);
/* After it has returned `result`. */
bool snapshot_after(struct call *call, long result);
