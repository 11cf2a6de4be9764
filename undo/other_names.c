/* Finds the names of a file that the run never used. */
#include "undo/other_names.h"

#include "base/reach.h"
#include "base/string_list.h"

void other_names_want(struct other_names *strays, const struct item *item)
{
    const int64_t *inode = &item->before.inode;

    if (!item_is_folder(item) && item->before.links > item->homes)
        ((struct stray *)map_add(&strays->by_inode, inode, sizeof *inode))->item = item;
}

static struct stray *recognize(const struct other_names *strays, const struct sighting *sighting,
                               struct state *found)
{
    int64_t inode = state_inode(sighting->inode);
    struct stray *stray = map_find(&strays->by_inode, &inode, sizeof inode);

    return stray && state_read_path(sighting->path, found) == 0 &&
                   state_same_file(found, &stray->item->before)
               ? stray
               : NULL;
}

static bool written_since(const struct state *state, int64_t time_us)
{
    int64_t seconds = time_us / 1000000;

    return state->mtime != seconds ? state->mtime > seconds
                                   : state->mtime_ns / 1000 > time_us % 1000000;
}

/* If it differs and nobody has changed it since, the run did, through a name that is gone. */
static int judge(const struct sighting *sighting, void *context)
{
    struct other_names *strays = context;
    const struct undo_plan *plan = strays->plan;
    AUTO_STATE struct state found = {0};
    struct stray *stray = recognize(strays, sighting, &found);
    int64_t ended_us = plan->changes->journal.ledger.ended_us;
    bool excused = plan_excuses_ctime(plan, &found);

    if (stray && (found.ctime_us <= ended_us || (excused && !written_since(&found, ended_us)) ||
                  plan->half_done == stray->item->id ||
                  plan_is_restored(plan, stray->item, sighting->path, &found)))
        stray->usable = strays->any_usable = true;
    return 1;
}

void other_names_judge(struct other_names *strays)
{
    if (strays->by_inode.count)
        reach_walk(strays->plan->changes->journal.ledger.workspace, judge, strays);
}

static int find(const struct sighting *sighting, void *context)
{
    AUTO_STATE struct state found = {0};
    struct stray *stray = recognize(context, sighting, &found);

    if (stray && stray->usable)
        string_list_add(&stray->paths, sighting->path);
    return 1;
}

void other_names_find(struct other_names *strays)
{
    if (strays->any_usable)
        reach_walk(strays->plan->changes->journal.ledger.workspace, find, strays);
}

/* The undo itself may have put another file at one of the names since they were found. */
const char *other_names_path(const struct other_names *strays, const struct item *item)
{
    const struct stray *stray =
        map_find(&strays->by_inode, &item->before.inode, sizeof item->before.inode);
    AUTO_STATE struct state found = {0};

    if (!stray)
        return NULL;
    FOR_EACH_STRING(path, &stray->paths)
        if (state_read_path(path, &found) == 0 && state_same_file(&found, &item->before))
            return path;
    return NULL;
}

static bool forget(void *value, void *context)
{
    (void)context;
    buffer_free(&((struct stray *)value)->paths);
    return false;
}

void other_names_free(struct other_names *strays)
{
    map_sweep(&strays->by_inode, forget, NULL);
    map_free(&strays->by_inode);
}
