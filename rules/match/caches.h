/* Collects a policy's caches while its path rules are compiled. */
#pragma once

#include "rules/match/compiled.h"
#include "rules/match/links.h"

/* For each form of each path rule, as it was written. */
void caches_note_form(struct policy *policy, struct links *links, const struct rule_entry *entry,
                      const struct form *form);
/* After the last of them. */
void caches_finish(struct policy *policy);
void caches_free(struct policy *policy);
