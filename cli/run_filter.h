/* Which runs `sysgate runs` lists. */
#pragma once

#include <time.h>

#include "audit/overview.h"
#include "cli/command.h"

struct run_filter {
    const char *session; /* or NULL */
    char *project;       /* or NULL */
    time_t since, until; /* or 0 */
};

#define AUTO_RUN_FILTER CLEANUP(run_filter_free)

/* `*out` starts zeroed. */
int run_filter_read(const struct invocation *invocation, struct run_filter *out,
                    struct error *error);
bool run_filter_passes(const struct run_filter *filter, const struct overview *run);
void run_filter_free(struct run_filter *filter);
