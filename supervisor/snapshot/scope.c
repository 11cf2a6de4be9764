/* Which paths are worth saving. */
#include "supervisor/snapshot/scope.h"

#include "base/array.h"
#include "base/home.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/reach.h"
#include "supervisor/resolve/cache.h"

enum {
    MOST_ADMITTED = 1 << 17 /* beyond that, all of every temp folder is */
};

static const char *const system_folders[] = {"/tmp", "/var/tmp", "/dev", "/proc", "/sys"};
static const char *const variables[] = {"XDG_CACHE_HOME", "XDG_RUNTIME_DIR"};

static char *real_path(const char *path)
{
    return path && path[0] == '/' ? realpath(path, NULL) : NULL;
}

/* Takes `path`. */
static void add(struct scope *scope, char *path, enum worth worth)
{
    if (!path || !path[1]) {
        free(path);
        return;
    }
    scope->regions = array_grow(scope->regions, scope->count, sizeof *scope->regions);
    scope->regions[scope->count++] = (struct region){path, worth};
}

void scope_init(struct scope *scope, const char *workspace)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_FREE char *named_home = home_folder();
    char *home = real_path(named_home);

    *scope = (struct scope){.workspace = must_copy(workspace),
                            .state = real_path(state),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        add(scope, must_copy(system_folders[i]), WORTH_ADMITTED);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        add(scope, real_path(getenv(variables[i])), WORTH_NOTHING);
    add(scope, real_path(getenv("TMPDIR")), WORTH_ADMITTED);
    if (home)
        add(scope, path_join(home, ".cache"), WORTH_NOTHING);
    add(scope, home, WORTH_ALL);
}

void scope_free(struct scope *scope)
{
    for (size_t i = 0; i < scope->count; i++)
        free(scope->regions[i].path);
    free(scope->regions);
    map_free(&scope->admitted);
    free(scope->workspace);
    free(scope->state);
}

static bool is_admitted(struct scope *scope, const char *path)
{
    HOLD(&scope->lock);

    for (const char *end = path; scope->admitted.count && *end;) {
        end = strchrnul(end + 1, '/');
        if (map_find(&scope->admitted, path, (size_t)(end - path)))
            return true;
    }
    return scope->admitted.count >= MOST_ADMITTED;
}

static void admit(struct scope *scope, const struct resolved_path *resolved)
{
    if (resolved->standing == STANDING_NONE || is_admitted(scope, resolved_text(resolved)))
        return;

    HOLD(&scope->lock);
    map_add(&scope->admitted, resolved_text(resolved), resolved->path.length);
}

void scope_admit(struct scope *scope, const struct resolved_path *resolved,
                 const struct resolved_path *onward)
{
    if (resolved->standing < STANDING_READABLE)
        return;
    admit(scope, resolved);
    if (onward)
        admit(scope, onward);
}

/* The innermost region decides, so a HOME beneath /tmp is saved and its caches are not. */
static enum worth worth_of(const struct scope *scope, const char *path)
{
    const char *shortest_rest = NULL;
    enum worth worth = WORTH_ALL;

    if (path[0] != '/' || !path[1] || (scope->state && path_beneath(path, scope->state)))
        return WORTH_NOTHING;
    if (path_beneath(path, scope->workspace) || path_beneath(scope->workspace, path))
        return scope->caches && cache_of(scope->caches, path) ? WORTH_NOTHING : WORTH_ALL;
    if (scope->caches && caches_name(scope->caches, path))
        return WORTH_NOTHING;
    for (size_t i = 0; i < scope->count; i++) {
        const char *rest = path_beneath(path, scope->regions[i].path);

        if (rest && (!shortest_rest || rest >= shortest_rest)) {
            shortest_rest = rest;
            worth = scope->regions[i].worth;
        }
    }
    return worth;
}

bool scope_holds(const struct scope *scope, const char *path)
{
    return worth_of(scope, path) == WORTH_ALL;
}

bool scope_has_admitted(struct scope *scope, const char *path)
{
    return is_admitted(scope, path) && worth_of(scope, path) == WORTH_ADMITTED;
}
