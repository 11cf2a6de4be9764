/* What undoing a run would take, given its files as they are now. */
#pragma once

#include "undo/ballast.h"
#include "undo/store/changes.h"

enum outlook {
    STEP_DONE, /* it is as before the run already */
    STEP_DUE,
    STEP_CONFLICT, /* it has changed since the run, or depends on something that has */
    STEP_UNSAVED,
    STEP_FAILED,
};

/* Where the thing that a change is about stands. */
enum position {
    NOWHERE,
    AT_END,    /* where the run left it */
    SET_ASIDE, /* beside that, to clear the name for what was there before */
    AT_HOME,   /* where it was before the run */
};

/* What an undo does about the file that a step removes or replaces. */
enum keeping {
    KEEP_SURELY, /* unless it is forced, the step fails if that cannot be saved */
    KEEP_IF_POSSIBLE,
    KEEP_NOTHING,
};

struct step {
    const struct change *change;
    enum outlook outlook;
    const char *reason; /* for any but the first two */
    enum position position;
    struct state found; /* at that position */
    enum keeping keeping;
    int64_t need; /* the room that the ballast holds for it */
    size_t disk;  /* on which, by its place in the ballast */
    bool chosen;
    bool forced;                /* due, but only because conflicts are overridden */
    bool applied;               /* by this undo */
    bool disturbed;             /* a folder in which the run made or removed names */
    bool guess_end, guess_home; /* what stands there is taken to be it, whatever its inode */
    struct step *next_name;     /* of the same item */
    bool is_live_log;           /* which an earlier step's process is adding to, so it stays */
    char *holder;               /* who has it open for writing, or NULL */

    struct unit *unit; /* see units.h; NULL if it stands alone */
    struct step *next_in_unit;
    bool follows;  /* it is held back only because its unit is */
    bool kept;     /* one of git's objects, which stays though the run made it */
    bool drawn_in; /* it is no change by itself, but its unit cannot go back without it */
};

struct plan_options {
    char *const *paths; /* absolute, ending with NULL; none means all */
    bool force;
    size_t first_step; /* that a rewind takes back, or 0 */
    bool verbatim;     /* no files count as a unit, and nobody is asked whether they are in use */
};

struct undo_plan {
    const struct changes *changes;
    struct step *steps; /* one for each change, in the same order */
    struct plan_slot {
        struct step *leaving, *arriving; /* for what it held before the run, and after */
    } * slots;
    struct step **items; /* the first step of each */
    struct map inodes;   /* to the item, for all but folders */
    struct unit *units;
    struct repository *repositories;
    size_t repository_count;

    struct ballast ballast; /* while the plan is being carried out */

    bool force;
    bool rolled_back;     /* a step failed, and all that this undo had done was taken back */
    size_t first_step;    /* as in the options */
    uint64_t fingerprint; /* of the changes; items and slots are numbered for each list anew */
    bool resumed;         /* an earlier undo of the same changes was interrupted */
    int64_t half_done;    /* the item that it was rewriting then */
    int64_t last_undo_us; /* when any undo last finished */
};

#define AUTO_UNDO_PLAN CLEANUP(undo_plan_free)

/* The names, in the store and in the state folder, of the marks that undos leave. */
#define UNDO_UNFINISHED "unfinished"
#define UNDO_LATEST "last-undo"

void undo_plan_make(struct undo_plan *plan, const struct changes *changes,
                    const struct plan_options *options);
void undo_plan_free(struct undo_plan *plan);

/* Where the slot is now, or NULL if its folder is nowhere. The caller frees these paths. */
char *plan_slot_path(const struct undo_plan *plan, const struct slot *slot);
/* The path of the step's thing at that position. */
char *plan_path(const struct undo_plan *plan, const struct step *step, enum position position);
/* Whether the file at `path`, found in this state, is in all ways as the item was. */
bool plan_is_restored(const struct undo_plan *plan, const struct item *item, const char *path,
                      const struct state *found);
/* Whether sysgate itself may have caused the ctime: by an undo, or by widening a mode to read. */
bool plan_excuses_ctime(const struct undo_plan *plan, const struct state *found);
/* Whether the step is worth showing: listed, chosen, and not done before this undo. */
bool step_is_notable(const struct step *step);
/* Whether the file has been given its other names since the run, as by a backup with "cp -al". */
bool step_is_linked_since(const struct step *step);

static inline bool step_is_listed(const struct step *step)
{
    return step->change->listed || step->drawn_in;
}

/* For undo_plan_make(): gives each step its position. */
void plan_locate(struct undo_plan *plan);
/* Chooses the steps that `paths` need. */
void plan_choose(struct undo_plan *plan, char *const *paths);
/* And holds back those that need one which cannot be taken. */
void plan_hold_back(struct undo_plan *plan);
