/* The built-in profiles: the .ini files of rules/profiles, compiled into the binary. */
#pragma once

#include <stddef.h>

#define SECRETS_PROFILE "secrets"

/* How a base differs from the profile "default", beyond what its own lines say. */
enum trait {
    TRAIT_WORKTREE = 1 << 0,  /* git gets rules for its files outside the workspace */
    TRAIT_FAST = 1 << 1,      /* rules marked "slow" are left out, but for covers */
    TRAIT_READ_ONLY = 1 << 2, /* allows on writing allow reading, unless marked "volatile" */
    TRAIT_APART = 1 << 3,     /* it is always in force, and no part of any ruleset */
};

struct profile {
    const char *name;
    const char *text;
    unsigned traits;
};

extern const struct profile profiles[];
extern const size_t profile_count;

/* NULL if there is none of that name. */
const struct profile *profile_named(const char *name);
