/*
 * The second wall. The supervisor opens, changes and connects everything for the program, so by
 * itself the program needs only to execute: should a call ever slip past the filter, it could
 * write nothing, read only where it may run programs, and reach no process outside.
 */
#pragma once

#include "supervisor/run/fast.h"

/* Returns a Landlock ruleset, or a negative errno. */
int landlock_build(const struct gate *gate, const struct fast_trees *fast_trees);
int landlock_enter(int ruleset);
