/* Gathers the facts that policy_decide() needs, from a resolved path and the state of the run. */
#pragma once

#include "supervisor/gate/gate.h"

/* The facts borrow from `resolved` or `contact`, and must be freed. */
struct facts facts_of_path(const struct gate *gate, const struct thread *caller, enum kind kind,
                           const struct resolved_path *resolved, unsigned acts);
/* Sets `by_name`. Whether the server is the run's own is costly to tell, and is left out. */
struct facts facts_of_contact(const struct gate *gate, const struct thread *caller, enum kind kind,
                              struct contact *contact);
