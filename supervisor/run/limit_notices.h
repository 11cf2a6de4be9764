/* What a run says of the limits that it hits. For the supervisor's main thread. */
#pragma once

#include "supervisor/run/run.h"

/* Writes a record for each that has none yet. */
void limit_notices_record(const struct run *run);
/* Gives each its notice, once. One that ends the run waits until that has `ended`, to come last. */
void limit_notices_announce(const struct run *run, bool ended);
