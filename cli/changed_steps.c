/* The changes of a session, and of single steps. */
#include "cli/changed_steps.h"

#include "audit/overview.h"
#include "audit/session.h"
#include "base/memory.h"
#include "base/path.h"
#include "tools/steps/list.h"
#include "undo/store/history.h"
#include "undo/store/show_change.h"

enum {
    MOST_LATE_NAMES = 3,
    COARSE_CLOCK_US = 10000, /* by which a file's times can lag */
};

int changed_steps_find_latest(struct changed_run *run, struct error *error)
{
    AUTO_FREE char *latest = NULL;
    int result = step_list_latest(true, &latest, error);

    if (result == 0 && session_named_by(latest))
        run->session = must_copy(session_named_by(latest));
    else if (result == 0)
        snprintf(run->id.text, sizeof run->id.text, "%s", latest);
    return result;
}

int changed_steps_choose(struct changed_run *run, const char *number, struct error *error)
{
    AUTO_STEP_LIST struct step_list list = {0};
    int result = step_list_read(run->operand, &list, error);
    const struct listed_step *step = result < 0 ? NULL : step_list_choose(&list, number, error);

    if (!step)
        return result < 0 ? result : -ENOENT;
    run->step = step->number;
    if (step->in_run && !step->held) {
        held_list_free(&run->held);
        run->held = (struct held_list){0};
    }
    free(run->command);
    run->command = must_copy(step->command);
    return 0;
}

/* Takes what the run's folder says of it. Returns NULL, or why its changes are unknown. */
static char *survey_run(struct changed_run *run, const struct run_list *runs, size_t step)
{
    const struct run_id *id = &runs->ids[step - 1];
    AUTO_FREE char *folder = path_join(runs->folder, id->text);
    AUTO_OVERVIEW struct overview overview = {0};
    struct buffer workspace = {0};
    struct error ignored;

    if (access(folder, F_OK) < 0)
        return must_format("the run of step %zu, %s, has been removed", step, id->text);
    overview_read(runs, id, &overview);
    held_read_list(folder, &run->held, &ignored);
    if (!run->workspace && entry_bytes(&overview.start, "workspace", &workspace))
        run->workspace = workspace.data;
    if (span_equal(entry_get(&overview.start, "undo"), "false"))
        return must_format("step %zu saved nothing: it was given --no-undo", step);
    return NULL;
}

/* Names what the part changed after that time. When a file was removed is not known. */
static void name_late_changes(const struct history *history, const struct journal_part *part,
                              int64_t since_us)
{
    AUTO_FREE char *folder = path_join(history->folder, part->run.text);
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;

    changes_load_part(folder, part->offset, false, &changes, &(struct error){0});
    for (const struct change *change = changes.all; change < changes.all + changes.count;
         change++) {
        if (!change->listed || change->fold ||
            (change->to && change->to->after.ctime_us < since_us) || ++count > MOST_LATE_NAMES)
            continue;
        buffer_add_text(&names, count > 1 ? ", " : "");
        show_path(&names, &changes, change_path(change));
    }
    if (count > MOST_LATE_NAMES)
        buffer_format(&names, " and %zu more", count - MOST_LATE_NAMES);
    if (count)
        say("step %u was still at work, and its changes are not taken back: %s", part->step,
            buffer_text(&names));
}

/* A session's runs do not know of each other's beginnings, so their parts cannot be cut there. */
static void name_what_stays(const struct history *history, size_t step)
{
    AUTO_FREE char *folder = path_join(history->folder, history->runs[step - 1].text);
    AUTO_STATE struct state began = {0};

    if (state_read_path(folder, &began) < 0)
        return;

    int64_t since_us = began.born_us ?: state_time_us(began.mtime, began.mtime_ns);
    for (const struct journal_part *part = history->parts;
         part < history->parts + history->part_count && part->step < step; part++)
        if (!part->ended_us || part->ended_us > since_us + COARSE_CLOCK_US)
            name_late_changes(history, part, since_us);
}

static int load(struct changed_run *run, const struct run_list *runs, bool for_undo,
                struct error *error)
{
    AUTO_HISTORY struct history history = {0};
    int result = history_open(&history, runs->ids, runs->count, run->session, error);

    if (result < 0)
        return result;
    if (for_undo && run->session && run->step)
        name_what_stays(&history, run->step);
    return for_undo ? history_load_for_undo(&history, run->step ?: 1, &run->changes, error)
                    : history_load(&history, run->step, &run->changes, error);
}

static int load_session(struct changed_run *run, bool for_undo, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    AUTO_FREE char *gap = NULL;
    size_t first = run->step ?: 1;
    int result = for_undo ? pause_session(&run->paused, run->session, &runs, error)
                          : session_runs(run->session, &runs, error);

    if (result < 0)
        return result;
    if (runs.count < first)
        return error_set(error, ENOENT, "%s has no steps yet", run->operand);
    run->id = runs.ids[first - 1];
    for (size_t step = first; step <= (run->step && !for_undo ? first : runs.count); step++) {
        AUTO_FREE char *reason = survey_run(run, &runs, step);

        gap = gap ?: take_pointer(&reason);
    }
    if (gap && run->step && !for_undo)
        return error_set(error, ENOENT, "%s", gap);
    result = load(run, &runs, for_undo, error);
    if (!run->changes.journal.ledger.stopped)
        run->changes.journal.ledger.stopped = take_pointer(&gap);
    return result;
}

int changed_steps_load(struct changed_run *run, bool for_undo, struct error *error)
{
    if (run->session)
        return load_session(run, for_undo, error);
    return load(run, &(struct run_list){.ids = &run->id, .count = 1}, for_undo, error);
}
