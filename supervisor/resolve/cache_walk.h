/* The steps of a walk that lead into, through or out of a package cache. */
#pragma once

#include "supervisor/resolve/resolved_path.h"

/* Whether the way from the resolved path to the folder `goal` starts or ends in a cache. */
bool cache_lies_on_way(const struct caches *caches, const struct resolved_path *resolved,
                       const struct buffer *goal);
/* Takes the resolved path there, if no link lies between. */
bool cache_leap(const struct caches *caches, struct resolved_path *resolved, struct buffer *goal);
/* After a name was added to the path. True if it has been looked up; `object` is its folder. */
bool cache_step(struct caches *caches, struct resolved_path *resolved);
/* After a name was taken off the path. Returns the folder. */
int cache_step_back(const struct caches *caches, struct resolved_path *resolved);
/*
 * At the last name. If the call `changes_name`, `parent` becomes a folder of the project's own, so
 * no handler can make, move or remove anything in a real cache.
 */
int cache_arrive(struct caches *caches, struct resolved_path *resolved, bool changes_name);
/* When it ends at an object: keeps from it what a fresh cache does not show. Fails if negative. */
int cache_arrive_at_object(const struct caches *caches, struct resolved_path *resolved);
