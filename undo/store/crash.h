/*
 * When a run ended, if its supervisor was killed and could not say. The keeper outlives it and sets
 * the journal's time, so that whatever is newer than the journal is known not to be the run's.
 */
#pragma once

#include "undo/store/journal.h"

/* A descriptor for the keeper to hold while the run has processes; negative if there is none. */
int crash_guard(const char *run_folder);
void crash_mark(int guard);
