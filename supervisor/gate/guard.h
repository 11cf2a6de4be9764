/* Self-protection: what no rule can open to a run, because the rules or the evidence rest on it. */
#pragma once

#include "rules/policy.h"

#define RULE_PROTECTED "sysgate:protected"
/* Of the copy that sysgate makes beside a guarded file, to rename it into place. */
#define SPARE_NAME_PREFIX ".sysgate-copy-"
#define PRELOAD_MEMFD_NAME "sysgate-preload"

struct guard;

/*
 * Guards the rules files, the state folder and sysgate's own program, and the links that `enforced`
 * rests on, unless that is NULL.
 */
struct guard *guard_create(const struct ruleset *ruleset, const struct policy *enforced);
void guard_free(struct guard *guard);

/* Keeps the absolute `path`, present or not, and every link and folder on the way, as they are. */
void guard_keep(struct guard *guard, const char *path, const char *reason);

/* Keeps the real `path` and the folders above it from being moved or removed. */
void guard_pin(struct guard *guard, const char *path, const char *reason);
/* Keeps the links in the absolute `path` as they are, and not what they lead to. */
void guard_pin_links(struct guard *guard, const char *path, const char *reason);
/* Keeps the folders above the real `path` from being moved. */
void guard_pin_above(struct guard *guard, const char *path, const char *reason);
/* As guard_keep(), and keeps it from being read. */
void guard_hide(struct guard *guard, const char *path, const char *reason);

/*
 * Why the access to the real `path` is refused, or NULL. `changes_name` is for making, moving or
 * removing it, which a folder above something guarded must be spared as well.
 */
const char *guard_check(const struct guard *guard, enum kind kind, const char *path,
                        bool changes_name);
/* Why something at, above or beneath the real `path` may not be read, or NULL. */
const char *guard_hidden_near(const struct guard *guard, const char *path);
