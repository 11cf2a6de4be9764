/* A --decider for many runs, each of which starts where an earlier one could write. */
#pragma once

#include "base/error.h"

/* Makes the command mean the same wherever it is started, or fails. The caller frees `*out`. */
int decider_option_settle(const char *decider, char **out, struct error *error);
