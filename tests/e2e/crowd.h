/* The seeded trials of tests/fixtures/crowd.py, for a test of a DISK_SUITE. */
#pragma once

#include "tests/e2e/disks.h"

void expect_crowded_undos(unsigned first_seed, unsigned count);
