/* Chooses which projects' package caches to remove from the state folder. */
#pragma once

#include "tools/gc/garbage.h"

/* Adds those that are to go, each with its `project`. They have a size limit to themselves. */
void cache_garbage_survey(const struct garbage_limits *limits, struct stored_runs *survey);
/* Removes one, or gives -EBUSY if a run has begun to use it. */
int cache_garbage_remove(const char *path);
