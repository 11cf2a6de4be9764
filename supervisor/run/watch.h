/* The supervisor's main thread while the command runs: signals, job control and the pool. */
#pragma once

#include "supervisor/run/run.h"

/* Returns when the keeper reports the end, having set the run's status; or when the run must stop.
 */
int watch_run(struct run *run, int wire, struct error *error);
/* With the tree dead, ends what served its limits. Returns `result`, or a failure of its own. */
int watch_settle(const struct run *run, int result, struct error *error);
