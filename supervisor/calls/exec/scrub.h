/* Takes variables away from a program that has been loaded and has yet to run. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

typedef bool variable_test(const char *variable, void *context);

/*
 * For a process that is stopped just after an exec. Each NAME=VALUE for which `is_denied` holds
 * leaves the list and is overwritten, so that nothing of it is on the stack or in /proc.
 */
int scrub_variables(pid_t pid, variable_test *is_denied, void *context);
