/*
 * The decider's parent. It is a process of its own so that, even if the supervisor is killed,
 * someone is left to end the decider and whatever that has started.
 */
#pragma once

#include <sys/types.h>

/* Runs `command` with these as its standard streams. Returns the reaper's id. */
pid_t reaper_start(const char *command, int input, int output, int errors);
/* Returns once the decider and its descendants are gone. */
void reaper_stop(pid_t reaper);
