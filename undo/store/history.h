/*
 * The changes of a run with steps, or of a session, step by step.
 *
 * Such a run's journal is a row of parts, each a whole ledger of its own. A part ends whenever a
 * step begins or ends, so whatever a step touches is saved afresh. Any other journal is one part,
 * and so is an undo's. A step, the whole, or all since some step is then a merge of parts.
 */
#pragma once

#include "undo/store/changes.h"

/* In the folder of an undo that spans a session's runs: a symlink to the session's name. */
#define REWINDS_SESSION "rewinds-session"

struct journal_part {
    struct run_id run;
    off_t offset;
    uint32_t step;    /* the latest that had begun when it did */
    int64_t ended_us; /* 0 if it has not */
    bool is_undo;
};

struct history {
    char *folder; /* that holds the runs' folders */
    struct run_id *runs;
    size_t run_count;
    bool is_session;
    bool has_steps;   /* it is one run, whose journal has parts */
    int64_t ended_us; /* of that run, or 0 */

    struct journal_part *parts; /* of its own runs, in their order */
    size_t part_count;
    struct history_step {
        size_t *parts; /* in which it changed something, or may have */
        size_t part_count;
        size_t changes; /* by their tallies */
        bool is_untallied;
        int64_t began_us; /* 0 if nothing had been changed by then */
        bool splits_part; /* it began in the middle of one */
    } * steps;            /* from step 1, as far as any is heard of */
    size_t step_count;
};

#define AUTO_HISTORY CLEANUP(history_free)

/* For one run, or for a session's runs, of which each is a step. `*out` starts zeroed. */
int history_open(struct history *out, const struct run_id *runs, size_t count, bool is_session,
                 struct error *error);
void history_free(struct history *history);

/* How many changes history_load() would list for the step. Most often no part has to be read. */
size_t history_count(const struct history *history, size_t step);
/* The step's own changes; or for step 0 the whole, less what was undone while it went on. */
int history_load(const struct history *history, size_t step, struct changes *out,
                 struct error *error);
/*
 * All that was changed since the step began, by steps and by the undos of any. The first store is
 * locked until the list is freed, and a run that is still going must have been paused.
 */
int history_load_for_undo(const struct history *history, size_t step, struct changes *out,
                          struct error *error);
