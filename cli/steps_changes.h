/* What each step changed, from the undo store, for "sysgate steps". */
#pragma once

#include "tools/steps/table.h"
#include "undo/store/history.h"

/* `*out` starts zeroed. */
int steps_open_history(const struct step_list *list, struct history *out, struct error *error);
/* `*out` starts zeroed. Without `with_names` it only counts, which is much quicker. */
void steps_find_changes(const struct step_list *list, const struct history *history,
                        const struct listed_step *step, bool with_names, struct step_changes *out);
