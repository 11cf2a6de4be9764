/* Whom a call may act on: a process of the run that has no more rights than the caller. */
#pragma once

#include "supervisor/calls/call.h"

/* Returns 0, or refuses the call. */
long others_permit(struct call *call, pid_t pid);
