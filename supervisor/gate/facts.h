/* Gathers the facts that policy_decide() needs, from a resolved path and the state of the run. */
#pragma once

#include "supervisor/gate/gate.h"

/* The facts borrow from `resolved` or `contact`, and must be freed. */
struct facts facts_of_path(const struct gate *gate, const struct thread *caller, enum kind kind,
                           const struct resolved_path *resolved, unsigned acts);
/* Of what the label is under, the set for which the path is inside; see policy_is_inside(). */
uint64_t facts_inside(const struct gate *gate, const struct label *label, const char *path);
/* Sets `by_name`. Whether the server is the run's own is costly to tell, and is left out. */
struct facts facts_of_contact(const struct gate *gate, const struct thread *caller, enum kind kind,
                              struct contact *contact);
