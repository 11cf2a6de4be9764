/* Which steps were at work at the same time. */
#pragma once

#include "tools/steps/list.h"

/* Fills in each step's `overlaps`, from the `first` and `last` of all. */
void overlaps_find(struct step_list *list);
