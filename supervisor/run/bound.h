/* Keeps the real values of bound secrets from the command, the keeper and the log. */
#pragma once

#include "supervisor/run/run.h"

/* Puts placeholders in the command's variables, and has the log mask the real values. */
void bound_environment(const struct gate *gate, struct environment *environment);
