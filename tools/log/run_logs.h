/* The logs that RUN means: one, or with session:NAME those of its runs in turn. */
#pragma once

#include "audit/store.h"

struct run_logs {
    char *path;          /* the log that run_logs_next() has come to */
    size_t step;         /* its place in the session, from 1 */
    size_t count;        /* of those given so far */
    const char *session; /* or NULL; points into RUN */

    /* Private. */
    struct run_list runs;
    size_t gone;
};

#define AUTO_RUN_LOGS CLEANUP(run_logs_close)

/* `*out` starts zeroed. On success there is at least one log. */
int run_logs_open(const char *run, struct run_logs *out, struct error *error);
/* After false, it may be called again for runs that have joined since. It says which are gone. */
bool run_logs_next(struct run_logs *logs);
void run_logs_close(struct run_logs *logs);
