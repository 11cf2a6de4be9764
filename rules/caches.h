/* The package caches that a policy names: the paths of its allows that are marked ".cache". */
#pragma once

#include "rules/policy.h"

struct cache {
    char *named; /* as the rule spells it */
    char *path;  /* with every link followed */
    size_t length;
    const struct statement *statement; /* NULL for the workspace */
    bool open_ended;                   /* the last name is only the start of one: "bunx-0-*" */
    bool shared;                       /* no cache, but a part of one that runs write directly */
};

/* In the order of the rules. */
const struct cache *policy_caches(const struct policy *policy, size_t *count);

/* The innermost of `caches` that holds the real `path`, shared or not; or NULL. */
const struct cache *cache_innermost(const struct cache *caches, size_t count, const char *path);
