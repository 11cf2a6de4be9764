/* Puts the rules of the kind `syscall` in force. */
#pragma once

#include "rules/policy.h"

struct call;

/* Fails for a rule that allows what the table refuses. */
int syscall_rules_check(const struct ruleset *ruleset, struct error *error);
/* Judges every call once, for the filter. NULL, which will do below, if no rule denies anything. */
struct deniable *syscall_rules_prepare(const struct ruleset *ruleset, const struct policy *policy);
bool syscall_rules_deny(const struct deniable *deniable, int number);
/* Comes before a call's handler. Returns 0 to go on, or the negative errno to fail with. */
long syscall_rules_apply(struct call *call);
