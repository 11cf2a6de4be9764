/* What the tests of signing, syslog and events share. */
#pragma once

#include "tests/e2e/harness.h"

/* A shell line that leaves more records than a pipe or a unix socket holds. */
#define MANY_RECORDS "i=0; while [ $((i += 1)) -le 1500 ]; do : < /dev/null; done"

/* The fenced example of docs/evidence.md that holds this text. */
const char *manual_example(const char *text);
void wait_for_text(const char *path, const char *text);
/* Whether the process's writable memory has these bytes. For an ISOLATED_SUITE. */
bool memory_holds(pid_t pid, const void *bytes, size_t length);
