/* Puts the package caches of a run's rules in force, over its project's folder in the store. */
#pragma once

#include "supervisor/gate/self_protection.h"

struct caches;
struct run;

/* After the environment has been planned and path rewrites are in force. */
int caches_prepare(struct run *run, struct self_protection *guard, struct error *error);
/* Once nothing of the run is left alive. */
void caches_end(void);
/* For `explain`: finds the project's folder as a run would, and makes nothing. */
void caches_preview(struct caches *caches, const struct ruleset *ruleset,
                    const struct policy *policy);
