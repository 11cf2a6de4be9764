/* Puts a run's path rewrites in force, and makes and removes the private files that they need. */
#pragma once

#include "supervisor/gate/gate.h"
#include "supervisor/run/user.h"

/* `user` is that of --user, and `session` the run's; either may be NULL. */
int scratch_prepare(const struct gate *gate, const struct login *user, const char *session,
                    struct self_protection *guard, struct error *error);
/* The same for `explain`, which leaves the state folder alone and so makes them in /tmp. */
int scratch_preview(const struct gate *gate, struct self_protection *guard, struct error *error);
/* Once nothing of the run is left alive. */
void scratch_remove(void);
