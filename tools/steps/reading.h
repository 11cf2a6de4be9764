/* Reads the steps out of one log, and parses only the few records that say something of them. */
#pragma once

#include "tools/steps/list.h"

/* Adds the log's steps to the list; or in a session, the whole run as one. */
int reading_add_log(struct step_list *list, const char *path, struct error *error);
/* Adds a step of which only the run is known. */
struct listed_step *reading_add_step(struct step_list *list, const struct run_id *run);
