/* The steps that every call on a guarded file shares. Results are as in guarding.h. */
#pragma once

#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/guarded/survey.h"

/* Whether the run is only observed, so that nothing is held. */
bool guarded_is_inert(const struct call *call);
/* No program outside sees what a run writes to a scratch folder or a package cache. */
bool guarded_is_unseen(const struct views *views, const struct resolved_path *resolved);

/* How something of that type is guarded at the path, or at the resolved path by any name that led
 * there. */
int guarded_find_path(struct call *call, const char *path, mode_t type, struct guarded *out);
int guarded_find(struct call *call, const struct resolved_path *resolved, mode_t type,
                 struct guarded *out);
/* The same for where a version is going. */
int guarded_find_target(struct call *call, const struct resolved_path *resolved, mode_t type,
                        struct guarded *out);
int guarded_read(struct resolved_path *resolved, struct version *out);

/* Before the resolved path is made. A folder becomes git's with the last of a few names. */
int guarded_check_completion(struct call *call, const struct resolved_path *resolved);
/* Before the resolved path loses what it has. */
int guarded_note_departure(struct call *call, const struct resolved_path *resolved);
/* Takes the version, and lands or holds it. */
int guarded_propose(struct call *call, const char *path, const struct guarded *guarded,
                    struct version *version);
