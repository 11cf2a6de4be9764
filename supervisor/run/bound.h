/* Keeps the real values of bound secrets from the command, the keeper and the log. */
#pragma once

#include "supervisor/run/run.h"

/* Puts placeholders in the command's variables and arguments, and has the log mask the values. */
void bound_prepare(struct run *run);
/* In the keeper, which as a fork has all that the supervisor has read, before it forks again. */
void bound_forget(const struct vault *vault);
