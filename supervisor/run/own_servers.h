/*
 * .NET's compiler and build servers stay on after a build, and run whatever they are sent. Each
 * run names its own apart, so that no build outside finds them, and it looks for none of the
 * user's.
 */
#pragma once

#include "supervisor/run/environment.h"

/* Where .NET has been used, sets the variables that its servers' names derive from. */
void own_servers_provide(const struct ruleset *ruleset, const char *run_id,
                         struct environment *environment);
