/* What the tests of sessions share. */
#pragma once

#include "tests/e2e/harness.h"

/* Stands in for an agent: a shell outside any run, which has sysgate-sh. finish() ends it. */
struct process *start_agent(struct launch launch);
/* Has it run the line through sysgate-sh, and returns "STATUS OUTPUT" once its pipe has closed. */
const char *agent_runs(struct process *agent, const char *line);
/* The name of the session that was used last. */
const char *latest_session(void);
