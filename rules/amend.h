/* Makes an answer last: "always" adds to the project's file, and "everywhere" to the user's. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

/* Each `pattern` is as from policy_path_pattern() and its like. Any thread may call these. */

/*
 * The rule, if any, that denies `kind` on what `pattern` names, in some form or under some name. An
 * allow that names a thing outright lifts the built-in denies on it, and no answer may do that.
 */
const char *amend_deny_in_the_way(const struct policy *policy, enum kind kind, const char *pattern);

/* `file` is SOURCE_PROJECT or SOURCE_USER. */

/* Whether that file can be changed, and may have lines that turn the ask into an allow. */
bool amend_is_possible(const struct policy *policy, enum source_role file,
                       const struct ruling *ruling, enum kind kind, const char *pattern);

/* Adds the allow, or the exception, that permits `pattern` for `kind`. The file stays trusted. */
int amend_rules(const struct policy *policy, enum source_role file, const struct ruling *ruling,
                enum kind kind, const char *pattern, struct error *error);
