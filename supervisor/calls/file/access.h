/* What the access calls have in common. */
#pragma once

#include "supervisor/calls/call.h"

/* Runs `check` as the user whom the call asks about: the real one, unless it says AT_EACCESS. */
int access_as_asked(struct call *call, int (*check)(struct call *call, int argument), int argument);
