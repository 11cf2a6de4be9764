/*
 * The part of the tree that a run has touched. A slot is a name in a folder, and knows which item
 * it held before the run and which it holds now. Slots belong to their folder and not to a path, so
 * moving a folder is one step, however much lies beneath it.
 *
 * A ledger changes only by notes, which are the lines of the journal: the run and whoever reads its
 * store later build the same ledger by the same code.
 */
#pragma once

#include "audit/store.h"
#include "base/map.h"
#include "undo/store/state.h"

enum {
    UNDO_FORMAT = 2,
    MOST_SLOTS = 2000000,
};

enum content {
    CONTENT_UNTOUCHED, /* the file itself still has it */
    CONTENT_COPIED,
    CONTENT_LINKED, /* the store has the very file, which the run removed */
    CONTENT_LOST,
};

struct actor {
    pid_t pid;
    const char *exe;
    uint32_t step; /* or 0 */
};

/* Where a content lies in the stores. */
struct storage {
    struct run_id run; /* empty for the journal's own */
    int64_t part;      /* 0 if that journal has no parts */
    int64_t number;    /* its item's there; for what a step left, its offset plus 1 */
    int64_t size;      /* of the latter */
};

/* Something that was there before the run, under however many names; or a folder that it made. */
struct item {
    int64_t id;
    struct state before;
    bool made;
    enum content content;
    struct storage storage;
    bool extended;            /* other parts have the same file in the store, and may add to it */
    char *loss;               /* why the content is lost */
    bool handled;             /* the run changed the metadata of its linked content */
    bool copying;             /* a thread is saving it, with no lock held */
    const char *copy_failure; /* why that failed, until the call that asked has been told */
    int64_t homes;            /* how many slots held it before the run */
    struct slot *place;       /* of a folder, now */
    struct slot *slots;       /* in a folder */
    bool torn;                /* another program was writing it while it was copied */
    int64_t entered_us; /* of a folder: when the run first changed anything beneath it; or 0 */
};

struct slot {
    int64_t id;
    struct item *folder;
    char *name;
    struct slot *next;         /* in the folder */
    struct item *before, *now; /* `now` is NULL for a file that the run made, too */
    const struct actor *actor; /* the last to change it; NULL if the run never did */
    struct state after;        /* as the run left it */
    bool same_content;         /* as was saved */
    bool private;              /* it has held something that the run could not read */
    char *shared;              /* what shows that it is not the run's work alone, or NULL */
    char *staged;              /* a digest of `after`, if that is git's index */
    bool agents;               /* it lies in the agent's own state */
    bool carried;              /* its file was open for writing when the part began */
    struct storage kept;       /* what `after` held, unless its number is 0 */
    bool compared;             /* in a merged ledger: `same_content` is known */

    /* Only the saver uses these. */
    struct left {
        bool known;
        mode_t type; /* 0 for nothing */
        struct tracked *file;
    } left;                     /* by the run's latest change */
    unsigned claims;            /* changes to it that are under way */
    const struct actor *proven; /* meanwhile, the last whose change was made */
    bool stale;                 /* it was looked at for a change that was then refused */
};

enum note_op {
    NOTE_BEGIN,
    NOTE_BY,
    NOTE_NAME,
    NOTE_AGAIN,
    NOTE_FOLDER,
    NOTE_TOUCH,
    NOTE_REFUSED,
    NOTE_PRIVATE,
    NOTE_COPIED,
    NOTE_LINKED,
    NOTE_LOST,
    NOTE_RELEASED,
    NOTE_HANDLED,
    NOTE_REMOVE,
    NOTE_RENAME,
    NOTE_EXCHANGE,
    NOTE_LINK,
    NOTE_CANCEL,
    NOTE_STOP,
    NOTE_SHARED,
    NOTE_TORN,
    NOTE_LEFT,
    NOTE_STAGED,
    NOTE_SAME,
    NOTE_END,
    NOTE_AGENTS,
    NOTE_CARRIED,
    NOTE_EXTENDED,
    NOTE_KEPT,
    NOTE_TALLY,
    NOTE_STEP,
    NOTE_COUNT,
};

/* docs/internals/formats.md says which members each op has. */
struct note {
    enum note_op op;
    int64_t format, pid, slot, to, item, time_us, late, part, step, offset, count;
    char *text;
    struct state state;
};

struct ledger {
    char *workspace;
    int64_t part;        /* of a journal that has parts, from 1 */
    bool merged;         /* it is in no journal; see merge.h */
    struct item **items; /* the first is "/"; ids count from 1 */
    struct slot **slots;
    size_t item_count, slot_count;
    struct map names;
    struct map actors;         /* by pid and program */
    const struct actor *actor; /* at work */

    /* The latest move, which is noted before it is tried and so may have to be taken back. */
    struct move {
        struct slot *slots[2];
        struct item *items[2];
        const struct actor *actors[2];
        int64_t inode; /* at the first slot */
    } move;

    char *stopped;    /* why later changes are not known, or NULL */
    int64_t ended_us; /* when `after` was taken; 0 if it has not been */
    bool late;        /* that was some time after the run */
};

void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);
/* Takes the note's strings if it needs them. False if the note makes no sense here. */
bool ledger_apply(struct ledger *ledger, struct note *note);

/* For merge.h alone: puts the item, which may be NULL, in the slot. */
void ledger_put(struct slot *slot, struct item *item);

struct slot *ledger_find(const struct ledger *ledger, const struct item *folder, const char *name);
/* Whether the slot holds nothing that the run has changed, or that another slot accounts for. */
bool ledger_can_restat(const struct slot *slot);
/* Whether something found in the folder can be said to have been there before the run. */
bool ledger_can_predate(const struct item *folder);
/* Where the slot is now; NULL if its folder is gone. The caller frees it. */
char *ledger_path(const struct ledger *ledger, const struct slot *slot);

static inline bool item_is_folder(const struct item *item)
{
    return item && state_is(&item->before, S_IFDIR);
}

static inline bool item_is_saved(const struct item *item)
{
    return item->content == CONTENT_COPIED || item->content == CONTENT_LINKED;
}
