/* What the tests of diff and undo share. */
#pragma once

#include "tests/e2e/harness.h"

/* Everything about the current directory's tree that an undo must restore. */
const char *tree(void);
/* Moves the state folder to another file system than the workspace's. */
void keep_state_elsewhere(void);
/* For each seed: random changes, an undo, an undo of that, and an undo of that again. */
void expect_round_trips(unsigned first_seed, unsigned count);

/* The run stops at INTERLUDE until `meanwhile` has been done from outside it. */
struct process *with_interlude(const char *options, const char *line, const char *meanwhile);
#define INTERLUDE "; echo waiting; read line; "

void undo_tear_down(void);
#define UNDO_SUITE(name) TestSuite(name, .init = harness_set_up, .fini = undo_tear_down)
