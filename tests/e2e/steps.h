/* What the tests of docs/steps.md share. */
#pragma once

#include "tests/e2e/harness.h"

/* What "sysgate steps --json" prints for `run`, which may be "". */
const char *steps_json(const char *run);
/* The commands of its steps, each followed by a newline. */
const char *steps_commands(const char *run);
/* Runs the Python lines as the agent, with run(WORDS...) and sh(SCRIPT) to start programs. */
struct process *drive(const char *options, const char *lines);
