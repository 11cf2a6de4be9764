/* The gate for a call that the rules allow, but that would destroy what undo cannot save. */
#pragma once

#include "supervisor/gate/gate.h"

/* Asks, or with nobody to ask denies. `reason` must last until the call is recorded. */
int gate_unsaved(struct inquiry *inquiry, enum kind kind, const char *path, const char *reason);
