/* Moves a relayed connection's bytes both ways. */
#pragma once

#include "supervisor/network/inspect.h"

struct traffic {
    uint64_t sent, received;
};

/*
 * Runs until both sides have finished, or either fails, or the inspection does; or, once `stop` is
 * readable, until all that the program wrote has gone out. Both sockets must be non-blocking.
 * With INSPECTION_OPENS they are still in use, and it is for the HTTP helper to go on.
 */
int pump(int near, int far, int stop, struct inspection *inspection, struct traffic *traffic);
