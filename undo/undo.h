/* An undo is a run of its own, with a log and a store, and so can be undone in its turn. */
#pragma once

#include "audit/store.h"
#include "undo/plan.h"

struct undo_tally {
    size_t due;                 /* listed changes that are to be undone, or have been */
    size_t left;                /* that stay: in conflict, not saved, or failed */
    size_t conflicts, failures; /* among those */
    size_t kept;                /* git's objects, which stay by design */
};

struct undo_tally undo_count(const struct undo_plan *plan);
/* Whether nothing may be done, as not all can be and the plan is not forced. */
bool undo_is_blocked(const struct undo_plan *plan);
/* Whether carrying out the plan could alter anything, if only a time. */
bool undo_has_work(const struct undo_plan *plan);

/* What an undo's log is written with. */
struct undo_logging {
    const char *version;
    const struct mask *secrets; /* besides the credentials in the environment; or NULL */
    const struct key *key;      /* or NULL */
    const char *session;        /* whose runs it spans, or NULL */
    size_t step;                /* that it goes back to the beginning of, or 0 */
};

/* Carries out the plan for the run `undone`, or rolls back, and gives the undo's own id. */
int undo_perform(struct undo_plan *plan, const struct run_id *undone,
                 const struct undo_logging *logging, struct run_id *id, struct error *error);

/*
 * If the run is an undo, turns `*id` into that of the run which it, or the first of a row of undos,
 * undid. `*session` gets the name of the session if that one spanned one.
 */
bool undo_find_root(struct run_id *id, char **session);
/* The step that this undo, or the first of a row of undos, went back to the beginning of; or 0. */
size_t undo_first_step(const struct run_id *undo);
/*
 * If the run is an undo that left some of its work, turns `*id` into that of the run it was
 * undoing, which is what a person who now says "last" has in mind.
 */
void undo_pass_over_partial(struct run_id *id);
