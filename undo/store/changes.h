/* What a run changed, as a list. */
#pragma once

#include "undo/store/journal.h"

enum change_kind {
    CHANGE_CREATED,
    CHANGE_CHANGED, /* in place, or by putting a new file at the name */
    CHANGE_REMOVED,
    CHANGE_RENAMED, /* and perhaps changed too */
};

enum difference {
    DIFFERS_TYPE = 1 << 0,
    DIFFERS_CONTENT = 1 << 1,
    DIFFERS_MODE = 1 << 2,
    DIFFERS_OWNER = 1 << 3,
    DIFFERS_XATTRS = 1 << 4,
};

/* Changes that a view may count in one line. */
enum fold {
    FOLD_NONE,
    FOLD_GIT,
    FOLD_CACHE,
    FOLD_AGENT, /* its own state, which an undo leaves alone */
};

struct change {
    enum change_kind kind;
    char *old_path; /* before the run; NULL if it was created */
    char *path;     /* after the run; NULL if it was removed */
    unsigned differences;
    const char *loss;   /* why the old content was not saved, or NULL */
    const char *shared; /* what shows that it is not the run's work alone, or NULL */
    const struct actor *actor;
    /* False where only times differ, or nothing does, as in the folders on the way to a change. */
    bool listed;
    enum fold fold;
    size_t fold_length; /* how much of change_path() names the folder; 0 for FOLD_AGENT */

    struct slot *from, *to; /* of the two paths */
    struct item *item;      /* what was at `from`; or for a creation, at `to` if it has an item */
};

struct changes {
    struct journal journal;
    struct change *all; /* in order of path, a folder before what is in it */
    size_t count;
    int64_t crashed_us; /* the last sign of life of a run that did not finish; else 0 */
};

#define AUTO_CHANGES CLEANUP(changes_free)
#define CHANGES_EMPTY ((struct changes){.journal = {.folder = -1, .fd = -1}})

/*
 * Lists the changes of the run whose folder is `run_folder`; none if it has no store. If the run
 * never ended, its files are taken as they are now. With `for_undo`, the store is locked until the
 * list is freed, and changes_seal() may follow.
 */
int changes_load(const char *run_folder, bool for_undo, struct changes *out, struct error *error);
/* The same for one part of its journal; see history.h. It takes no lock. */
int changes_load_part(const char *run_folder, off_t offset, bool for_undo, struct changes *out,
                      struct error *error);
/* The same for the journal that `changes` already holds. */
void changes_list(struct changes *changes);
/* Makes the list of a run that never ended final. */
int changes_seal(struct changes *changes);
void changes_free(struct changes *changes);

/* Whether the list rests on the files as they were when the run ended, and not at some later time.
 */
static inline bool changes_are_certain(const struct changes *changes)
{
    const struct ledger *ledger = &changes->journal.ledger;

    return !changes->count || (ledger->ended_us && !ledger->late);
}

/* What is newer than this in the folder was written during the run or after. */
static inline int64_t changes_entered_us(const struct changes *changes, const struct item *folder)
{
    return folder->made ? 0 : folder->entered_us ?: changes->crashed_us ?: changes->journal.ledger.ended_us;
}

/* The path that it is best known by. */
static inline const char *change_path(const struct change *change)
{
    return change->path ? change->path : change->old_path;
}

static inline const struct state *change_state(const struct change *change)
{
    return change->to ? &change->to->after : &change->item->before;
}

static inline bool change_is_folder(const struct change *change)
{
    return state_is(change_state(change), S_IFDIR);
}

/* Whether either side is of a file that the run could not read, and so must not be shown. */
static inline bool change_is_private(const struct change *change)
{
    return (change->from && change->from->private) || (change->to && change->to->private);
}

/* Whether a new file took the old one's name. */
static inline bool change_replaces(const struct change *change)
{
    return change->kind == CHANGE_CHANGED && change->to->now != change->item;
}

/* "git", "cache" or "agent"; NULL for FOLD_NONE. */
const char *change_fold_name(enum fold fold);
/* Whether it stays folded though `paths`, which ends with NULL, were asked for. */
bool change_is_folded(const struct change *change, char *const *paths);
/* Whether either path lies at or beneath one of `paths`, which ends with NULL. True if it is empty.
 */
bool change_is_within(const struct change *change, char *const *paths);
/* Orders paths so that what is in a folder comes straight after the folder. */
int path_compare(const char *a, const char *b);
