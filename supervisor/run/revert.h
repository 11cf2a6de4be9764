/* --revert-on-failure: has a process of its own plan the undo, and carry it out. */
#pragma once

#include "supervisor/run/run.h"

/*
 * Whether all of it can be undone. The store must be sealed and unlocked. The plan is made once,
 * so that the end record and the result tell of the very revert that follows.
 */
bool revert_is_possible(const struct run *run);
/* Once the log has ended. */
void revert_perform(const struct run *run);
