/* Adds up the hosts, denials and held changes of a step. */
#pragma once

#include "audit/entry.h"
#include "tools/steps/list.h"

/* False for a line that can add nothing, which spares parsing nearly all of a log. */
bool tally_may_need(struct span op, struct span line);
void tally_add(struct listed_step *step, const struct entry *entry);
void tally_free(struct listed_step *step);
