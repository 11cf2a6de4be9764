/*
 * The sections [deny under COMMAND] and [ask under COMMAND]. What a process is under is a set: bit
 * N stands for the ruleset's `unders[N]`. Each is compiled to a policy of its own, whose defaults
 * all allow and which is consulted after the main one, so nothing in it can widen anything.
 */
#pragma once

#include "rules/policy.h"

#define UNDER_EVERYTHING UINT64_MAX

/* Whether a process that is under `one` has no right that a process under `other` lacks. */
static inline bool under_includes(uint64_t one, uint64_t other)
{
    return (one & other) == other;
}

/* Takes one member out of `*set`, and returns the policy of its sections; NULL at the end. */
const struct policy *policy_next_under(const struct policy *policy, uint64_t *set);

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define FOR_EACH_UNDER(name, main, set)                              \
    for (uint64_t name##_left = (set); name##_left; name##_left = 0) \
        for (const struct policy *name; (name = policy_next_under(main, &name##_left));)
// NOLINTEND(bugprone-macro-parentheses)

/* The set whose commands match a program of that name. argv[0] has no say. */
uint64_t policy_match_under(const struct policy *policy, const char *name, char *const *argv);
/* The set whose sections spare that command, if their own program starts it. */
uint64_t policy_match_own(const struct policy *policy, const char *name, char *const *argv);
/* The set of just that member whose sections the policy is of; empty for the main policy. */
uint64_t policy_under_bit(const struct policy *sections);
/* The number of the member that has this very text, as a statement's `under` does. */
size_t ruleset_under_index(const struct ruleset *ruleset, const char *command);
/*
 * Whether the path is in a temp folder, or in `folder`: the one, or NULL, in which a process came
 * under a section. `policy` is the main one.
 */
bool policy_is_inside(const struct policy *policy, const char *folder, const char *path);
/* The set whose sections have a rule that bears on an attempt of this kind. */
uint64_t ruleset_unders_for(const struct ruleset *ruleset, enum kind kind);
/* Adds, as a string list, the programs that those commands name without a wildcard. */
void ruleset_under_names(const struct ruleset *ruleset, struct buffer *out);

/* How many entries and names the policy has, with those of its sections. */
size_t under_size(const struct policy *policy);

/* For policy.c. */
int under_compile(struct policy *policy, struct error *error);
void under_free(struct policy *policy);
