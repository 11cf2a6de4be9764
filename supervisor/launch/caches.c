/* Puts the package caches of a run's rules in force. */
#include "supervisor/launch/caches.h"

#include <fcntl.h>

#include "audit/cache_store.h"
#include "base/file.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/project.h"
#include "base/text.h"
#include "rules/load.h"
#include "supervisor/launch/run.h"
#include "supervisor/path/cache.h"
#include "supervisor/path/cache_mirror.h"
#include "supervisor/path/view.h"

/* Another user cannot enter the starter's state folder, and has caches of their own anyway. */
static char *state_for(const struct ruleset *ruleset)
{
    return ruleset->starters_home ? must_format("%s/.local/state/sysgate", ruleset->home)
                                  : home_state_folder();
}

static bool is_first_with_variable(const struct cache *caches, const struct cache *cache)
{
    for (const struct cache *earlier = caches; earlier < cache; earlier++)
        if (earlier->statement && earlier->statement->variable &&
            text_equal(earlier->statement->variable, cache->statement->variable))
            return false;
    return true;
}

/* "go env -w" moves a cache too, and a variable would override that. */
static bool go_has_own_setting(const struct run *run, const char *variable)
{
    const char *settings = getenv("XDG_CONFIG_HOME");
    AUTO_FREE char *path = settings
                               ? must_format("%s/go/env", settings)
                               : must_format("%s/.config/go/env", run->gate.ruleset->home ?: "");
    AUTO_BUFFER struct buffer text = {.limit = 1 << 16};

    if (!text_after(variable, "GO") || getenv(variable))
        return false;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && file_read_all(fd, &text) == 0 &&
           (strstr(buffer_text(&text), variable) ||
            (text_equal(variable, "GOMODCACHE") && !getenv("GOPATH") &&
             strstr(buffer_text(&text), "GOPATH=")));
}

/* A tool that the user has sent somewhere else stays there. A list of paths has a colon. */
static bool is_tools_choice(const struct run *run, const struct cache *cache)
{
    const char *variable = cache->statement->variable, *value = getenv(variable);
    AUTO_FREE char *given = value && *value ? must_copy(value) : NULL;
    struct ruling passing = policy_judge_variable(run->gate.policy, variable);

    if (given && *given == '/')
        path_normalize(given);
    return (!given || text_equal(given, cache->named)) && cache_of(cache->path) &&
           !strchr(cache->named, ':') && !ruleset_setting(run->gate.ruleset, variable) &&
           (passing.verdict == VERDICT_ALLOW || passing.by_default) &&
           !go_has_own_setting(run, variable);
}

static void lead_tools(struct run *run, const struct cache *caches, size_t count)
{
    for (const struct cache *cache = caches; cache < caches + count; cache++) {
        if (cache->shared || !cache->statement->variable ||
            !is_first_with_variable(caches, cache) || !is_tools_choice(run, cache) ||
            mirror_offer(cache) < 0)
            continue;

        AUTO_FREE char *own =
            must_format("%s/" CACHE_FILES "%s", caches_folder_path(), cache->path);
        environment_set(&run->environment, cache->statement->variable, own);
    }
}

/* The folders above a shared part are the cache's, so the run could not make the real ones. */
static void make_way_to_shared(const struct cache *caches, size_t count)
{
    for (const struct cache *cache = caches; cache < caches + count; cache++) {
        if (!cache->shared)
            continue;

        AUTO_FREE char *above = must_copy(cache->path);
        *strrchr(above, '/') = '\0';
        if (cache_of(above))
            file_make_folders(above, ACCESSPERMS);
    }
}

void caches_prepare(struct run *run, struct guard *guard)
{
    const struct login *user = run->options->user;
    size_t count;
    const struct cache *caches = policy_caches(run->gate.policy, &count);

    caches_note(caches, count);
    if (run->gate.observing || count == 0)
        return;

    AUTO_FREE char *state = state_for(run->gate.ruleset);
    AUTO_FREE char *project = project_of(run->gate.ruleset->workspace);
    AUTO_FREE char *path = NULL;

    if (run->gate.ruleset->starters_home)
        guard_hide(guard, state, "sysgate's logs and trust list");
    if (user && user->is_other)
        identity_assume(&user->identity);

    /* The descriptor is never closed: its lock keeps gc away for as long as the run lasts. */
    int folder = state ? cache_store_open(state, project, &path) : -ENOENT;
    caches_use(caches, count, folder, path);
    make_way_to_shared(caches, count);
    if (folder >= 0 && !views_exist())
        lead_tools(run, caches, count);
    identity_assume(NULL);
}

void caches_preview(const struct ruleset *ruleset, const struct policy *policy)
{
    size_t count;
    const struct cache *caches = policy_caches(policy, &count);
    AUTO_FREE char *state = state_for(ruleset);
    AUTO_FREE char *project = project_of(ruleset->workspace);
    AUTO_FREE char *named = state ? cache_store_name(state, project) : NULL;
    AUTO_FREE char *path = named ? realpath(named, NULL) : NULL;

    caches_use(caches, count, path ? or_errno(open(path, O_PATH | O_CLOEXEC)) : -ENOENT, path);
}
