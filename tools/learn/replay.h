/* sysgate check --replay: what other rules would have changed in a recorded run. */
#pragma once

#include "rules/load.h"

/* Returns an exit status; or a negative errno, with nothing printed. */
int check_replay(const char *run, const struct rule_request *request, bool json,
                 struct error *error);
