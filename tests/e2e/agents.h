/* What the tests of docs/agents.md share. */
#pragma once

#include "tests/e2e/harness.h"

/* The manual's shell example that holds this text. */
const char *agents_example(const char *text);
/* The folder of the packages that "make test-slow" fetches. */
extern const char *npm_packages;

/* The programs, as globs beneath that folder. */
#define GEMINI_PROGRAM "gemini/node_modules/@google/gemini-cli/bundle/gemini.js"
#define OPENCODE_PROGRAM "opencode/node_modules/opencode-linux-*/bin/opencode"

/* These write the settings of someone who has signed in. `more` is members, each after a comma. */
void configure_gemini(const char *more);
void configure_opencode(const char *address, const char *more);
