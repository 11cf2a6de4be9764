/*
 * The process that an agent waits for. A run can outlast its command, and a supervisor has threads
 * and so cannot fork by then. So sysgate-sh forks first, and the parent only stands in for the
 * child: it passes signals on, stops when that does, and exits with the command's status.
 */
#pragma once

#include "base/error.h"

/* Returns in the child alone, with a pipe that takes that status early, as one byte. */
int shell_caller_fork(struct error *error);
