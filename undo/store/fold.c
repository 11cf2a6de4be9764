/* Tells git's bookkeeping, caches and the agent's own state from work. */
#include "undo/store/fold.h"

#include <fnmatch.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"

#define HEX "[0-9a-f]"
#define GIT_OBJECT "objects/" HEX HEX "/+(" HEX ")"

/* Settings, hooks, attributes, alternates and replacements are not among these. */
static const char git_files[] =
    "?(worktrees/*/|modules/*/)@(" GIT_OBJECT
    "|objects/pack/*.@(pack|idx|rev|bitmap|keep|promisor|mtimes)|objects/info/packs"
    "|objects/info/commit-graph*|refs/@(heads|tags|remotes|notes|prefetch)/*|refs/stash|logs/*"
    "|*([A-Z_])|index|packed-refs|shallow|reftable/*|description|info/refs|gc.log|hooks/*.sample)";

static const struct cache_pattern {
    const char *folder, *files;
} caches[] = {
    {"/__pycache__", "*.pyc"},
    {"/.pytest_cache", "@(v/cache/+([a-z])|CACHEDIR.TAG|README.md|.gitignore)"},
    {"/.mypy_cache", "@(*.@(data|meta).@(json|ff)|*/@plugins_snapshot.json|*.db|missing_stubs"
                     "|CACHEDIR.TAG|.gitignore)"},
    {"/.ruff_cache", "@(+([0-9.])/+([0-9])|CACHEDIR.TAG|.gitignore)"},
    {"/.parcel-cache", "@(*.mdb|*.txt|+([0-9a-zA-Z-]))"},
    {"/node_modules/.cache", NULL},
    {"/node_modules/.vite", NULL},
    {"/.next/cache", NULL},
};

/* Where a cache's tools put files of any name, these are still worth a look. */
static const char unlike_a_cache[] = "@(.*|*/.*|*.@(sh|bash|py|pth|md|so|node))";

const char *change_fold_name(enum fold fold)
{
    static const char *const names[] = {
        [FOLD_GIT] = "git", [FOLD_CACHE] = "cache", [FOLD_AGENT] = "agent"};

    return names[fold];
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* How much of the path leads to the first folder that ends in `name`; 0 if there is none. */
static size_t length_through(const char *path, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = path; (at = strstr(at, name)); at++)
        if (!at[length] || at[length] == '/')
            return (size_t)(at - path) + length;
    return 0;
}

static bool is_executable(const struct change *change)
{
    return change->to && change->to->after.mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool is_gits(const struct change *change, const char *name)
{
    bool by_git = change->actor && text_equal(path_base_name(change->actor->exe), "git");

    if (by_git && change->kind == CHANGE_CREATED && text_equal(name, "info/exclude"))
        return true;
    if (by_git || !change->to)
        return matches(git_files, name);
    return !is_executable(change) && matches(GIT_OBJECT, name);
}

static bool is_cached(const struct change *change, const struct cache_pattern *cache,
                      const char *name)
{
    return !is_executable(change) &&
           (cache->files ? matches(cache->files, name) : !matches(unlike_a_cache, name));
}

/* `cache` is NULL for a git folder. */
static bool fold_into(struct change *change, const char *folder, const struct cache_pattern *cache)
{
    const char *path = change_path(change);
    size_t length = length_through(path, folder);

    if (!length || (change->kind == CHANGE_RENAMED &&
                    (change_is_folder(change) || strncmp(change->old_path, path, length + 1) != 0)))
        return false;
    if (!change_is_folder(change) && !(path[length] && state_is(change_state(change), S_IFREG) &&
                                       (cache ? is_cached(change, cache, path + length + 1)
                                              : is_gits(change, path + length + 1))))
        return false;
    change->fold = cache ? FOLD_CACHE : FOLD_GIT;
    change->fold_length = length;
    return true;
}

static void fold(struct change *change)
{
    if ((!change->from || change->from->agents) && (!change->to || change->to->agents)) {
        change->fold = FOLD_AGENT;
        change->loss = NULL;
        return;
    }
    if (!change->listed || change->loss || change->shared || fold_into(change, "/.git", NULL))
        return;
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        if (fold_into(change, caches[i].folder, &caches[i]))
            return;
}

/*
 * A folder that was made for the agent's state must stay with it, and one of that state must come
 * back if any work was removed with it.
 */
void fold_changes(struct changes *changes)
{
    const char *state = NULL, *work = NULL; /* the nearest that follow */

    for (size_t i = changes->count; i-- > 0;) {
        struct change *change = &changes->all[i];

        fold(change);
        if (change->kind == CHANGE_CREATED && !change->fold && state &&
            path_beneath(state, change->path))
            change->fold = FOLD_AGENT;
        if (!change->path && change->fold == FOLD_AGENT && work &&
            path_beneath(work, change->old_path))
            change->fold = FOLD_NONE;
        if (change->fold == FOLD_AGENT)
            state = change->path ?: state;
        else if (!change->path)
            work = change->old_path;
    }
}

/* The agent's state has no one folder, so any path that holds some of it unfolds that. */
bool change_is_folded(const struct change *change, char *const *paths)
{
    for (char *const *path = paths; change->fold && *path; path++)
        if (change_is_within(change, (char *[]){*path, NULL}) &&
            strlen(*path) >= change->fold_length)
            return false;
    return change->fold;
}
