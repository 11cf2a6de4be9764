/* Who is listening on this machine. */
#pragma once

#include "supervisor/gate/gate.h"

/*
 * Whether a connection to a loopback address or an abstract name would reach a live socket of the
 * run's or its session's, made with no more rights than `rank`, and could reach no other.
 */
bool listeners_are_own(const struct gate *gate, const struct contact *contact, uint64_t rank);
/* False only if it is certain that nobody listens there. */
bool listeners_exist(struct grants *grants, const struct contact *contact);
