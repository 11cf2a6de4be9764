/* What the tests of docs/agents.md share. */
#pragma once

#include "tests/e2e/harness.h"

/* Puts sysgate-sh and sysgate-bash on PATH. Returns their folder. */
const char *install_shells(void);
/* The manual's shell example that holds this text. */
const char *agents_example(const char *text);
/* The folder of the packages that "make test-slow" fetches. */
extern const char *npm_packages;
