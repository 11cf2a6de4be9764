/* Puts the package caches of a run's rules in force. */
#include "supervisor/run/caches.h"

#include <fcntl.h>

#include "audit/cache_store.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/home.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/cache_mirror.h"
#include "supervisor/resolve/view.h"
#include "supervisor/run/run.h"

static char *passing_state; /* that is removed when the run ends; or NULL */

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
    return (!given || text_equal(given, cache->named)) &&
           cache_of(run->gate.files.caches, cache->path) && !strchr(cache->named, ':') &&
           !ruleset_setting(run->gate.ruleset, variable) &&
           (passing.verdict == VERDICT_ALLOW || passing.by_default) &&
           !go_has_own_setting(run, variable);
}

static void lead_tools(struct run *run, const struct cache *caches, size_t count)
{
    for (const struct cache *cache = caches; cache < caches + count; cache++) {
        if (cache->shared || !cache->statement->variable ||
            !is_first_with_variable(caches, cache) || !is_tools_choice(run, cache) ||
            mirror_offer(run->gate.files.caches, cache) < 0)
            continue;

        AUTO_FREE char *own = must_format("%s/" CACHE_FILES "%s",
                                          caches_folder_path(run->gate.files.caches), cache->path);
        environment_set(&run->environment, cache->statement->variable, own);
    }
}

/* The folders above a shared part are the cache's, so the run could not make the real ones. */
static void make_way_to_shared(const struct run *run, const struct cache *caches, size_t count)
{
    for (const struct cache *cache = caches; cache < caches + count; cache++) {
        if (!cache->shared)
            continue;

        AUTO_FREE char *above = must_copy(cache->path);
        *strrchr(above, '/') = '\0';
        if (cache_of(run->gate.files.caches, above))
            file_make_folders(above, ACCESSPERMS);

        int shown = cache_is_fresh(run->gate.files.caches, above)
                        ? mirror_folder(run->gate.files.caches, above)
                        : -1; /* the real one is not */
        close_descriptor(&shown);
    }
}

/* With a folder in place of such a link, tools outside would find a cache that is not lent. */
static void pin_links(struct self_protection *guard, const struct cache *caches, size_t count)
{
    for (const struct cache *cache = caches; cache < caches + count; cache++)
        if (!cache->shared && !text_equal(cache->named, cache->path))
            guard_pin_links(guard, cache->named, "the way to a package cache");
}

/* A user such as nobody has no home to keep anything in, and still has caches in /tmp. */
static int open_for_this_run(struct self_protection *guard, const char *project, char **path)
{
    char name[] = "/tmp/sysgate-caches.XXXXXX";

    if (!mkdtemp(name) || !(passing_state = realpath(name, NULL)))
        return negative_errno();
    self_protection_hide(guard, passing_state, "the run's package caches");
    return cache_store_open(passing_state, project, path);
}

static void put_in_force(struct run *run, struct self_protection *guard, const char *state,
                         bool for_other)
{
    size_t count;
    const struct cache *caches = policy_caches(run->gate.policy, &count);
    AUTO_FREE char *project =
        cache_store_project(state, run->gate.ruleset->workspace, run->gate.ruleset->project);
    AUTO_FREE char *path = NULL;

    /* The descriptor is never closed: its lock keeps gc away for as long as the run lasts. */
    int folder = state ? cache_store_open(state, project, &path) : -ENOENT;
    if (folder < 0 && for_other)
        folder = open_for_this_run(guard, project, &path);
    caches_use(run->gate.files.caches, caches, count, folder, path);
    if (!run->options->quiet)
        mirror_show_progress(run->gate.files.caches);
    make_way_to_shared(run, caches, count);
    if (folder >= 0 && !views_exist(run->gate.files.views))
        lead_tools(run, caches, count);
}

/* That user's home is theirs to fill with links, so nothing is done there with root's rights. */
static int put_in_force_as(const struct login *user, struct run *run, struct self_protection *guard,
                           const char *state)
{
    struct identity identity = user->identity;
    int result = identity_note_own();

    if (result < 0)
        return result;
    identity.euid = identity.fsuid = identity.uid;
    identity.egid = identity.fsgid = identity.gid;
    identity_assume(&identity);
    put_in_force(run, guard, state, true);
    identity_assume(NULL);
    return 0;
}

int caches_prepare(struct run *run, struct self_protection *guard, struct error *error)
{
    const struct login *user = run->options->user;
    size_t count;
    const struct cache *caches = policy_caches(run->gate.policy, &count);

    caches_note(run->gate.files.caches, caches, count);
    if (run->gate.observing || count == 0)
        return 0;

    AUTO_FREE char *state = state_for(run->gate.ruleset);
    pin_links(guard, caches, count);
    if (run->gate.ruleset->starters_home)
        self_protection_hide(guard, state, "sysgate's logs and trust list");
    if (!user || !user->is_other) {
        put_in_force(run, guard, state, false);
        return 0;
    }

    int result = put_in_force_as(user, run, guard, state);
    return result < 0 ? error_system(error, result, "cannot act as %s", user->name) : 0;
}

void caches_end(void)
{
    if (passing_state && folder_remove(passing_state) < 0)
        say("could not remove all of %s", passing_state);
}

void caches_preview(struct caches *caches, const struct ruleset *ruleset,
                    const struct policy *policy)
{
    size_t count;
    const struct cache *all = policy_caches(policy, &count);
    AUTO_FREE char *state = state_for(ruleset);
    AUTO_FREE char *project = cache_store_project(state, ruleset->workspace, ruleset->project);
    AUTO_FREE char *named = state ? cache_store_name(state, project) : NULL;
    AUTO_FREE char *path = named ? realpath(named, NULL) : NULL;

    caches_use(caches, all, count, path ? or_errno(open(path, O_PATH | O_CLOEXEC)) : -ENOENT, path);
}
