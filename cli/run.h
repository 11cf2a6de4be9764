/* The entry to `sysgate run`, which sysgate-sh uses too. */
#pragma once

#include "cli/command.h"

extern const struct option_row run_option_rows[];

/* What sysgate-sh adds to a run. The members are those of struct run_options. */
struct run_origin {
    const char *session; /* unless the user names one */
    const char *agent, *waiter;
    int caller;
};

/* The session that --session or the environment names, or NULL. It has not been checked. */
const char *run_named_session(const struct invocation *invocation);
int run_from(const struct invocation *invocation, const struct run_origin *origin);
