/* Which processes belong to the run: all that descend from its keeper, which adopts orphans. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "supervisor/tracee/status.h"

void tree_set_keeper(pid_t pid);
void tree_set_command(pid_t pid);
bool tree_is_keeper(pid_t pid);
/* 1 if the process or thread is in the run, 0 if it is not, -ESRCH if there is none. */
int tree_contains(pid_t pid);
/* Visits every process on the machine that can be seen. False if some could not be read. */
bool tree_survey(void (*visit)(pid_t pid, const struct lineage *lineage, void *context),
                 void *context);
/* Kills and reaps everything beneath the calling process, which must be a subreaper. */
void tree_end_descendants(void);
/* For the supervisor: waits for the keeper, and if that was killed, ends the tree in its stead. */
void tree_end_with_keeper(void);
/* For the supervisor: kills every process of the run. The keeper sees to any that slip by. */
void tree_kill_all(void);
/* From then on no call is served. */
bool tree_is_killed(void);
