/* Tells the command's programs where to find the run's certificate authority. */
#pragma once

#include "supervisor/gate/gate.h"
#include "supervisor/run/environment.h"

/* Does nothing in a run that opens no TLS. */
void authority_announce(struct gate *gate, struct environment *environment);
