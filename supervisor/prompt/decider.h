/* The program that --decider names, which answers a run's questions from outside it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * From the main thread, before the keeper is forked and with descriptors 0 to 2 open. The decider
 * inherits the working directory, the environment and standard error. If it may outlast the caller,
 * it gets a pipe for that, since the caller may wait for its own to close.
 */
int decider_start(const char *command, bool may_outlast_caller, struct error *error);
/* Once threads may start. From then on every question is the decider's, even if it dies. */
int decider_attend(void);
/* Closes its input, gives it a moment, and ends all that it started. Harmless if there is none. */
void decider_stop(void);

/*
 * Names each program in `command`, as PATH finds it, and every argument that is an existing file.
 * Call it in the directory that the decider starts in.
 */
void decider_each_file(const char *command, void (*visit)(const char *absolute_path, void *context),
                       void *context);
