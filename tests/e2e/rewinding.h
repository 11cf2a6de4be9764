/* What the tests of steps' changes and of rewinding share. */
#pragma once

#include "tests/e2e/undo.h"

/* A run with steps whose agent runs each line that it is given, and is idle in between. */
struct process *start_stepper(const char *verb, const char *options);
/* Has it run a line as one step, waits for that, and returns what the step printed. */
PRINTF_LIKE(2) const char *take_step(struct process *agent, const char *format, ...);

enum setting {
    IN_A_LIVE_RUN,
    IN_AN_ENDED_RUN,
    IN_A_SESSION,
};

/*
 * For each seed: random steps, and so many rewinds to random ones among them. Some are undone. Each
 * must give the exact tree, and leave every step's diff as it was.
 */
void expect_exact_rewinds(enum setting setting, unsigned first_seed, unsigned seeds,
                          unsigned rewinds);
