/*
 * A walk whose result stays true until the names lock is let go. A path can be claimed only once it
 * is known, so if another run has moved anything during the walk, the resolved path is checked
 * afterwards.
 */
#include <fcntl.h>
#include <sys/param.h>

#include "base/caseless.h"
#include "base/clock.h"
#include "base/path.h"
#include "supervisor/resolve/cache.h"
#include "supervisor/resolve/claims.h"
#include "supervisor/resolve/lock.h"
#include "supervisor/resolve/name.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/resolve/walk.h"

enum {
    /* In milliseconds. A live run can take long to judge and save a large folder that it moves. */
    PATIENCE = 60000,
    PATIENCE_WITH_STOPPED = 2000,
    SHORTEST_PAUSE = 20, /* in microseconds */
    LONGEST_PAUSE = 20000,
};

/* It outlasts a handler that starts again. */
static _Thread_local struct {
    uint64_t call;
    int64_t since;
    unsigned pauses;
} waiting;

static bool has_same_path(const struct caches *caches, const struct resolved_path *resolved)
{
    AUTO_BUFFER struct buffer now = {.limit = LONGEST_PATH};
    const char *path = resolved_text(resolved), *name = path_base_name(path);
    int fd = resolved->parent >= 0 ? resolved->parent : resolved->object;
    struct stat status;
    bool nameless, unlinked;

    if (fstat(fd, &status) < 0 || name_descriptor(fd, &status, &now, &nameless, &unlinked) < 0 ||
        nameless)
        return false;
    if (resolved->parent >= 0)
        name_push(&now, name, strlen(name));
    cache_unmirror(caches, &now);
    caseless_lengthen(&now);

    const char *rest = caseless_beneath(buffer_text(&now), path);
    return rest && !*rest;
}

static bool has_same_file(struct caches *caches, const struct resolved_path *resolved)
{
    AS_SUPERVISOR;
    struct stat now;

    if (resolved->parent < 0 || (resolved->missing && resolved->missing != -ENOENT))
        return true;
    if (resolved->layer)
        return cache_is_unchanged(caches, resolved);
    if (fstatat(resolved->parent, path_base_name(resolved_text(resolved)), &now,
                AT_SYMLINK_NOFOLLOW) < 0)
        return resolved->missing;
    return resolved_is(resolved, now.st_mode & S_IFMT) && same_file(&now, &resolved->status);
}

static enum claim_outcome secure(const struct file_space *files, struct resolved_path *resolved,
                                 const struct route *route, uint64_t epoch)
{
    bool moves = names_are_held_alone();
    enum claim_outcome outcome =
        claims_take(resolved_text(resolved), moves               ? CLAIM_MOVE
                                             : resolved->missing ? CLAIM_MAKE
                                                                 : CLAIM_USE);

    if (outcome != CLAIM_TAKEN)
        return outcome;

    /* Making a name stirs nothing, but a move must know of all that it would replace. */
    bool stirred = claims_stirred_since(epoch);
    bool checks_file = stirred || (moves && claims_have_company());
    if ((!stirred || has_same_path(files->caches, resolved)) &&
        (!checks_file || has_same_file(files->caches, resolved)) &&
        temp_examine(files->temp, resolved, !(route->flags & WALK_NAME)))
        return CLAIM_TAKEN;
    claims_drop_latest();
    return CLAIM_BUSY;
}

/* False once the call has waited long enough. The pauses vary, or two runs could stay in step. */
static bool pause_for(const struct thread *thread, enum claim_outcome obstacle)
{
    struct timespec now;

    if (waiting.call != thread->id) {
        waiting.call = thread->id;
        waiting.since = clock_milliseconds();
        waiting.pauses = 0;
    }
    if (clock_milliseconds() - waiting.since >
            (obstacle == CLAIM_STALLED ? PATIENCE_WITH_STOPPED : PATIENCE) ||
        !thread_is_waiting(thread))
        return false;
    clock_gettime(CLOCK_MONOTONIC, &now);
    waiting.pauses++;
    usleep((unsigned)now.tv_nsec % MIN(SHORTEST_PAUSE * waiting.pauses, LONGEST_PAUSE));
    return true;
}

int walk(const struct file_space *files, struct thread *thread, const struct route *route,
         struct resolved_path *resolved)
{
    for (;;) {
        uint64_t epoch = claims_epoch();
        int result = walk_once(files, thread, route, resolved);

        if (result < 0 || resolved->nameless || resolved->dots || !names_are_locked())
            return result;

        enum claim_outcome outcome = secure(files, resolved, route, epoch);
        if (outcome == CLAIM_TAKEN)
            return result;

        /* To wait with one claim held could be to wait for a run that waits for that claim. */
        bool starts_again = claims_are_held();
        if (starts_again)
            names_unlock();
        resolved->contended = !pause_for(thread, outcome);
        if (resolved->contended || starts_again)
            return resolved->contended ? -EBUSY : DETOUR_AGAIN;
        resolved_clear(resolved);
    }
}
