/* The last look for what other programs did during a run. Without outsiders.h, it does nothing. */
#pragma once

#include "supervisor/undo/journal.h"

/* For each slot that can be reached, once its `after` is filled in. `folder` holds it. */
void outsiders_review(struct journal *journal, struct slot *slot, int folder);
/* After all of those. */
void outsiders_review_rest(struct journal *journal);
