/* --redact: has the command's output pass through supervisor/limits/redact.h and its helper. */
#pragma once

#include "base/error.h"
#include "supervisor/run/environment.h"

/* Masks tokens, withheld values, and those of credential-like variables, inherited or set. */
void redacting_start(const struct environment *environment);
/* Once the helper has failed, nothing more is shown, the pool's bell rings, and the run must end.
 */
bool redacting_has_failed(void);
/* Returns 0, or that failure with its cause. */
int redacting_outcome(struct error *error);
void redacting_stop(void);
