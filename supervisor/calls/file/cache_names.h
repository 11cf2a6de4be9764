/*
 * Listing, removing and moving names in a package cache. The kernel does each in the mirror, once
 * that has been given what the real cache would add to the result. Outside caches these do nothing.
 */
#pragma once

#include "supervisor/calls/call.h"

/* Before the resolved path is opened for reading: makes a folder list both layers. */
int cache_names_show(struct caches *caches, struct resolved_path *resolved);
/* In place of unlinkat(). */
int cache_names_remove(struct caches *caches, const struct resolved_path *resolved, int flags);
/* Before a rename is judged, once the rules have allowed it, and after it has been made. */
int cache_names_prepare_move(struct call *call, bool exchanges);
int cache_names_check_move(struct call *call);
int cache_names_moved(struct caches *caches, const struct resolved_path *from,
                      const struct resolved_path *to);
/*
 * A program knows a fresh cache by the mirror's path, and Bazel links to that from the workspace.
 * This gives such a target the cache's own path, in place, which means the same to a run.
 */
void cache_names_respell_target(const struct caches *caches, const struct resolved_path *link,
                                struct buffer *target);
/*
 * Before a link is made. None may lie on the way to a cache, or lead from outside to the mirror,
 * where programs outside the run would follow it.
 */
int cache_names_check_symlink(struct call *call, const struct resolved_path *resolved,
                              const char *target);
int cache_names_check_link(struct call *call);
