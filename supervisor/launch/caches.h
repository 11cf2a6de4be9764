/* Puts the package caches of a run's rules in force, over its project's folder in the store. */
#pragma once

#include "supervisor/decide/guard.h"

struct run;

/* After the environment has been planned and path rewrites are in force. */
void caches_prepare(struct run *run, struct guard *guard);
/* For `explain`: finds the project's folder as a run would, and makes nothing. */
void caches_preview(const struct ruleset *ruleset, const struct policy *policy);
