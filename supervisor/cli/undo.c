/* sysgate undo: puts back what a run changed. */
#include "supervisor/undo/undo.h"

#include <strings.h>

#include "base/json.h"
#include "base/memory.h"
#include "supervisor/cli/changed_run.h"
#include "supervisor/cli/ruleset_view.h"
#include "supervisor/undo/show.h"

enum {
    EXIT_INCOMPLETE = 1
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* With `failures`, only the steps that went wrong. */
static void print_steps(const struct undo_plan *plan, FILE *stream, bool failures)
{
    AUTO_BUFFER struct buffer line = {0};

    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        if (!step_is_notable(step) || (failures && step->outlook != STEP_FAILED))
            continue;
        buffer_truncate(&line, 0);
        show_step(&line, plan->changes, step);
        fputs(buffer_text(&line), stream);
    }
    fflush(stream);
}

static int print_json(const struct changed_run *run, const struct undo_plan *plan, const char *undo,
                      int status)
{
    AUTO_BUFFER struct buffer out = {.limit = LARGEST_LISTING};

    changed_run_begin_json(&out, run);
    json_add_text(&out, "undo", undo);
    json_begin_array(&out, "changes");
    for (size_t i = 0; i < plan->changes->count; i++)
        if (step_is_notable(&plan->steps[i]))
            show_step_json(&out, &plan->steps[i]);
    json_end_array(&out);
    json_end_object(&out);
    buffer_add_byte(&out, '\n');
    return view_print(&out, status);
}

static bool confirm(const struct changed_run *run, size_t count)
{
    AUTO_FREE char *question =
        count ? must_format("Undo %zu change%s of run %s?", count, plural(count), run->id.text)
              : must_format("Run %s changed only times. Put them back?", run->id.text);

    return changed_run_confirm(question, "undo");
}

static void summarize(const struct changed_run *run, const struct undo_plan *plan, const char *undo,
                      bool force)
{
    struct undo_tally tally = undo_count(plan);

    if (undo)
        say("undid %zu change%s of run %s; to take that back: sysgate undo %s", tally.due,
            plural(tally.due), run->id.text, undo);
    else if (!tally.due && !tally.left)
        say("there is nothing of run %s to undo%s", run->id.text, *run->paths ? " there" : "");
    if (tally.left)
        say("%zu change%s cannot be undone%s", tally.left, plural(tally.left),
            tally.conflicts && !force ? "; --force overrides what has changed since the run" : "");
}

/* After a crash the files are taken down as they stand, so that a second try sees the same list. */
static int perform(struct changed_run *run, struct undo_plan *plan, struct run_id *id,
                   struct error *error)
{
    int result = changes_seal(&run->changes, true);

    if (result < 0)
        return error_system(error, result, "cannot write to the store of run %s", run->id.text);
    umask(S_IRWXG | S_IRWXO);
    return undo_perform(plan, &run->id, &(struct undo_logging){.version = SYSGATE_VERSION}, id,
                        error);
}

static int undo(const struct invocation *invocation)
{
    AUTO_CHANGED_RUN struct changed_run run = CHANGED_RUN_EMPTY;
    AUTO_UNDO_PLAN struct undo_plan plan = {0};
    bool json = option_given(invocation, "json"), dry = option_given(invocation, "dry-run");
    struct run_id id;
    struct error error;

    if (changed_run_open(invocation, true, &run, &error) < 0)
        return error_report(&error);

    const struct plan_options options = {run.paths, option_given(invocation, "force")};
    undo_plan_make(&plan, &run.changes, &options);

    bool stale = run.changes.journal.ledger.stopped && !options.force && undo_has_work(&plan);
    bool acts = !dry && !stale && undo_has_work(&plan);
    bool asks = acts && !option_given(invocation, "yes");
    if (!json || asks)
        print_steps(&plan, json ? stderr : stdout, false);
    if (stale)
        say("this plan may destroy files that the run moved later, so it takes --force");
    if (stale || (asks && !confirm(&run, undo_count(&plan).due)))
        return json ? print_json(&run, &plan, NULL, EXIT_INCOMPLETE) : EXIT_INCOMPLETE;
    /* A file may have been edited while the question stood. */
    if (asks)
        undo_plan_make(&plan, &run.changes, &options);
    if (acts && perform(&run, &plan, &id, &error) < 0)
        return error_report(&error);

    int status = undo_count(&plan).left || run.changes.journal.ledger.stopped ? EXIT_INCOMPLETE : 0;
    if (json)
        return print_json(&run, &plan, acts ? id.text : NULL, status);
    print_steps(&plan, stdout, true);
    summarize(&run, &plan, acts ? id.text : NULL, options.force);
    return status;
}

static const struct option_row options[] = {
    {"yes", 'y', NULL, "do not ask first"},
    {"dry-run", 'n', NULL, "show the plan and change nothing"},
    {"force", 0, NULL, "also undo files that have changed since the run"},
    {"json", 0, NULL, "print the outcome as an object"},
    {0},
};

const struct command command_undo = {
    .name = "undo",
    .operands = "[RUN] [PATH...]",
    .summary = "put back what a run changed: exit 0 all of it, 1 not all",
    .example = "sysgate undo --dry-run last src",
    .options = options,
    .most_operands = SIZE_MAX,
    .run = undo,
};
