/*
 * A command of sysgate-sh that leaves processes in the background. Its caller gets the status at
 * once, and the run goes on apart from the caller until they end, or the agent does.
 */
#pragma once

#include "supervisor/run/run.h"

/*
 * With the command's status and usage in `run`. From here on, nothing that the supervisor says is
 * heard. False if the command's output could not be passed on, and the run must end instead.
 */
bool background_begin(struct run *run);
