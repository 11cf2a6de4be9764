/* What the parts of the harness share with each other and not with tests. */
#pragma once

#include <stdint.h>

#include "tests/e2e/harness.h"

/* Fails the test because the harness could not do what was asked of it. */
__attribute__((noreturn)) PRINTF_LIKE(1) void give_up(const char *format, ...);
/* Returns `result`, or gives up with errno if that is negative. */
int must_succeed(int result, const char *action);

int64_t milliseconds_now(void);
/* TEST_PATIENCE multiplies every such wait, for a slow machine. */
int64_t deadline_in(int seconds);
/* The process that was started or waited for last, with its output, for a failure message. */
const char *describe_last_process(void);
void kill_survivors(void);
/* Gives up unless the test has the namespace that its suite asks for. */
void require_namespace(void);
