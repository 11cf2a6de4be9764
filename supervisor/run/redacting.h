/* --redact: has the command's output pass through supervisor/limits/redact.h. */
#pragma once

#include "supervisor/run/environment.h"

/* Masks tokens, withheld values, and those of credential-like variables, inherited or set. */
void redacting_start(const struct environment *environment);
