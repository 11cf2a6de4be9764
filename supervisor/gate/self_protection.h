/* Self-protection: what no rule can open to a run, because the rules or the evidence rest on it. */
#pragma once

#include "rules/decision.h"

/* Of the copy that sysgate makes beside a guarded file, to rename it into place. */
#define SPARE_NAME_PREFIX ".sysgate-copy-"
#define PRELOAD_MEMFD_NAME "sysgate-preload"

struct self_protection;

/*
 * Guards the rules files, the state folder and sysgate's own program, and the links that `enforced`
 * rests on, unless that is NULL.
 */
struct self_protection *self_protection_create(const struct ruleset *ruleset,
                                               const struct policy *enforced);
void self_protection_free(struct self_protection *guard);

/* Keeps the absolute `path`, present or not, and every link and folder on the way, as they are. */
void self_protection_keep(struct self_protection *guard, const char *path, const char *reason);

/* Keeps the real `path` and the folders above it from being moved or removed. */
void self_protection_pin(struct self_protection *guard, const char *path, const char *reason);
/* Keeps the links in the absolute `path` as they are, and not what they lead to. */
void guard_pin_links(struct self_protection *guard, const char *path, const char *reason);
/* Keeps the folders above the real `path` from being moved. */
void self_protection_pin_above(struct self_protection *guard, const char *path, const char *reason);
/* As self_protection_keep(), and keeps it from being read. */
void self_protection_hide(struct self_protection *guard, const char *path, const char *reason);

/*
 * Why the access to the real `path` is refused, or NULL. `changes_name` is for making, moving or
 * removing it, which a folder above something guarded must be spared as well.
 */
const char *self_protection_check(const struct self_protection *guard, enum kind kind,
                                  const char *path, bool changes_name);
/* Why something at, above or beneath the real `path` may not be read, or NULL. */
const char *self_protection_hidden_near(const struct self_protection *guard, const char *path);
