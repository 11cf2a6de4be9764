/*
 * Keeps a run's memory out of core dumps, which the kernel writes or hands to a collector with no
 * call that could be judged.
 */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

#include "supervisor/resolve/resolved_path.h"

/* For this process and all that it starts. Before threads start, and while it is dumpable. */
int core_dumps_prevent(void);
/* The soft and hard limit that every process of the run has, and must keep. */
rlim_t core_dumps_limit(void);
/* Whether writing to the resolved path could put memory back into a dump. */
bool core_dumps_depend_on(const struct resolved_path *resolved);
