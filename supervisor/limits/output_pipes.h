/*
 * Carries standard output and standard error through the supervisor, where they are not on the
 * command's pty. If the two are one file they share a pipe, so that their order holds.
 */
#pragma once

#include <stdbool.h>

/* Makes a pipe to stand in for descriptor 1 or 2, unless it has one. Before the keeper is forked.
 */
int pipes_divert(int fd);
/* The end that the command must have in place of an inherited descriptor, or -1 for none. */
int pipes_stand_in(int fd);
/* For the supervisor, once the keeper has been forked. */
int pipes_start(void);
/*
 * With the tree dead, waits until all has been passed on. It gives up on a slow reader if the run
 * was `interrupted`, or sysgate is now, or the time limit passes. Returns any failure to write.
 */
int pipes_finish(bool interrupted);
/*
 * The same for what the command wrote before it returned, after which the readers see the end.
 * Returns 1 if a process that is left can still write, and what it writes will be dropped.
 */
int pipes_release(void);
