/*
 * Whether a program that execs is still itself afterwards: it restarts, or is a launcher that hands
 * over. That keeps rights, so it rests on nothing that a process with fewer could have arranged.
 */
#pragma once

#include "supervisor/calls/exec/program.h"

/* For an exec that has the name of the caller's own program: NULL if it is that, else why not. */
const char *restart_doubt(const struct call *call, const struct plan *plan,
                          const struct program *program);
/* The same for a caller that is still on its way from a "#!" line to the interpreter. */
const char *restart_doubt_of_launcher(const struct call *call, const struct plan *plan,
                                      const struct program *program);
