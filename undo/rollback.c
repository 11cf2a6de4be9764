/* Takes a failed undo back. */
#include "undo/rollback.h"

#include "base/folder.h"
#include "base/reach.h"
#include "undo/restore.h"
#include "undo/undo.h"

static bool has_lost_something(const struct changes *own)
{
    for (size_t i = 0; i < own->count; i++)
        if (own->all[i].loss)
            return true;
    return false;
}

bool rollback_is_due(const struct undo_plan *plan, const struct changes *own)
{
    bool goes_on = plan->force || has_lost_something(own);

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        if (step->outlook == STEP_FAILED && step_is_listed(step) && (!goes_on || step->unit))
            return true;
    return false;
}

/* All that this destroys came from the undone run's store a moment ago, so none of it is saved. */
static bool take_back(const struct changes *own, struct ballast *ballast)
{
    const struct plan_options options = {(char *[]){NULL}, .force = true, .verbatim = true};
    AUTO_UNDO_PLAN struct undo_plan plan = {0};
    CLEANUP(journal_close) struct journal unused;
    struct saver *saver = saver_create(NULL, own->journal.ledger.workspace, (struct saver_caps){0});
    struct error ignored;

    saver_finish(saver, &unused);
    undo_plan_make(&plan, own, &options);
    plan.ballast = *ballast;
    *ballast = (struct ballast){0};

    bool whole = restore(&plan, saver, &ignored) == 0 && !undo_count(&plan).left;
    saver_free(saver);
    return whole;
}

/* Whether the undo made no step that it could not record. */
static bool was_careful(const struct undo_plan *plan)
{
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        if (step->keeping != KEEP_SURELY)
            return false;
    return !plan->force;
}

void rollback(struct undo_plan *plan, struct changes *own, bool has_gaps, const char *run_folder)
{
    AUTO_FREE char *store = path_join(run_folder, UNDO_FOLDER);

    if ((own->count && !take_back(own, &plan->ballast)) || (has_gaps && !was_careful(plan))) {
        say("a step of this undo failed, and not all that it had done could be taken back");
        return;
    }
    folder_remove(store);
    plan->rolled_back = true;
    for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        if (step->applied && step->outlook == STEP_DONE) {
            step->applied = false;
            step->outlook = STEP_DUE;
        }
    }
}
