/* The command's environment: what it inherits, less what the rules withhold, plus [env]. */
#pragma once

#include "rules/policy.h"
#include "supervisor/run/user.h"

/* Each list ends with NULL. sysgate's own environment is left whole, for the decider. */
struct environment {
    char **variables;       /* NAME=VALUE, for the command */
    char **withheld;        /* names; those that a rule denies come before the default's */
    char **withheld_values; /* those that count as secrets, which is what output is redacted of */
    char **set_values;      /* the same, of [env] */
};

/* `user` may be NULL. Without `enforcing`, nothing is withheld or set, but values are listed. */
void environment_plan(const struct ruleset *ruleset, const struct policy *policy,
                      const struct login *user, bool enforcing, struct environment *out);
/* The value that the command would have, or NULL. */
const char *environment_get(const struct environment *environment, const char *name);
/* Gives the command a variable of sysgate's own, in place of any that it would inherit. */
void environment_set(struct environment *environment, const char *name, const char *value);
/* The same for a stand-in, after which the variable no longer counts as withheld. */
void environment_replace(struct environment *environment, const char *name, const char *value);
void environment_free(struct environment *environment);

/* Visits every value that no record may hold, as it is and as a rule's pattern would spell it. */
void environment_each_secret(const struct environment *environment,
                             void (*visit)(const char *value, void *context), void *context);
/* Adds "withheld A, B and 3 more (to pass one: ...)", if any were. */
void environment_describe(const struct environment *environment, const struct policy *policy,
                          struct buffer *out);
