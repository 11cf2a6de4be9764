/* Takes down how a run left things, so that a later change can be told from the run's own. */
#pragma once

#include "undo/store/journal.h"

/* Fills in `after` for every slot. */
void seal_observe(struct journal *journal);
/* Writes the end of the journal. `crashed_us` is 0 unless the run has been over since then. */
int seal_write(struct journal *journal, int64_t crashed_us);
