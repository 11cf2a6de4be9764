/* sysgate undo: puts back what a run changed. */
#include "undo/undo.h"

#include <ctype.h>
#include <signal.h>
#include <strings.h>

#include "base/array.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/changed_run.h"
#include "tools/ruleset/view.h"
#include "undo/show.h"
#include "undo/store/show_change.h"

enum {
    EXIT_INCOMPLETE = 1
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_line(const char *line, void *stream)
{
    fputs(line, stream);
}

static void print_steps(const struct undo_plan *plan, FILE *stream, enum shown shown)
{
    show_plan(plan, shown, print_line, stream);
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
        count ? must_format("Undo %zu change%s of %s?", count, plural(count), run->title)
              : must_format("%c%s changed only times. Put them back?", toupper(*run->title),
                            run->title + 1);

    return changed_run_confirm(question, "undo");
}

static void explain_refusal(const struct changed_run *run, const struct undo_tally *tally, bool dry)
{
    AUTO_FREE char *same =
        run->step ? must_format("%s --to %zu", run->operand, run->step) : must_copy(run->operand);

    say("nothing %s changed, as %zu change%s cannot be undone%s", dry ? "would be" : "was",
        tally->left, plural(tally->left), tally->conflicts ? " without losing other work" : "");
    if (tally->due)
        say("to undo only some of the rest: sysgate undo %s PATH...", same);
    say("to undo all that can be%s: sysgate undo --force %s",
        tally->conflicts ? ", saving what is in the way first" : "", same);
}

static void summarize(const struct changed_run *run, const struct undo_plan *plan, const char *undo,
                      bool dry)
{
    struct undo_tally tally = undo_count(plan);

    if (plan->rolled_back) {
        say("nothing was changed: %zu step%s failed, so the others were taken back%s",
            tally.failures, plural(tally.failures),
            plan->force ? "" : "; --force goes on past a failure");
        return;
    }
    if (!undo && undo_is_blocked(plan)) {
        explain_refusal(run, &tally, dry);
        return;
    }
    if (undo)
        say("undid %zu change%s of %s; to take that back: sysgate undo %s", tally.due,
            plural(tally.due), run->title, undo);
    else if (!tally.due && !tally.left)
        say("there is nothing of %s to undo%s", run->title, *run->paths ? " there" : "");
    if (tally.left)
        say("%zu change%s cannot be undone", tally.left, plural(tally.left));
    else if (tally.kept)
        say("the git objects that the run added stay, until \"git gc\" finds them unused");
}

static void say_finishing(int signal_number)
{
    static const char text[] =
        "\nsysgate: finishing, so as not to leave half an undo; a second signal stops it now\n";
    int saved = errno;

    (void)signal_number;
    file_write_all(STDERR_FILENO, text, sizeof text - 1);
    errno = saved;
}

static void outlast_one_signal(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction once = {.sa_handler = say_finishing,
                                   .sa_flags = (int)SA_RESETHAND | SA_RESTART};

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], SIG_IGN) != SIG_IGN)
            sigaction(signals[i], &once, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* After a crash the files are taken down as they stand, so that a second try sees the same list. */
static int perform(struct changed_run *run, struct undo_plan *plan, struct run_id *id,
                   struct error *error)
{
    int result = changes_seal(&run->changes);

    if (result < 0)
        return error_system(error, result, "cannot write to the store of run %s", run->id.text);
    umask(S_IRWXG | S_IRWXO);
    outlast_one_signal();
    return undo_perform(
        plan, &run->id,
        &(struct undo_logging){SYSGATE_VERSION, .session = run->session, .step = run->step}, id,
        error);
}

static void add_line(const char *line, void *text)
{
    buffer_add_text(text, line);
}

static void describe(struct buffer *out, const struct changed_run *run,
                     const struct undo_plan *plan)
{
    buffer_add_text(out, run->title);
    show_plan(plan, SHOW_ALL, add_line, out);
}

/* An earlier step may go on in the background, but nothing is taken from under its feet. */
static int make_plan(const struct invocation *invocation, const struct changed_run *run,
                     struct undo_plan *plan, struct error *error)
{
    undo_plan_make(plan, &run->changes,
                   &(struct plan_options){run->paths, .force = option_given(invocation, "force"),
                                          .first_step = run->step});
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        const struct actor *actor = step->change->actor;

        if (step_is_notable(step) && step->change->fold != FOLD_CACHE && actor && actor->step &&
            actor->step <= run->paused.busy_step)
            return pause_refuse(run->paused.busy_step, error);
    }
    return 0;
}

static void name_live_logs(const struct undo_plan *plan)
{
    for (const struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        AUTO_BUFFER struct buffer path = {0};

        if (!step->chosen || !step->is_live_log)
            continue;
        show_path(&path, plan->changes, step->change->path);
        say("%s stays as it is, since a process of step %u is still adding to it",
            buffer_text(&path), step->change->actor->step);
    }
}

/*
 * Returns whether the answer is yes. A file may be edited while the question stands, so the plan is
 * made afresh. A live run is not kept waiting meanwhile, and may have changed more.
 */
static int ask(const struct invocation *invocation, struct changed_run *run, struct undo_plan *plan,
               struct error *error)
{
    AUTO_BUFFER struct buffer shown = {.limit = LARGEST_LISTING};
    AUTO_BUFFER struct buffer now = {.limit = LARGEST_LISTING};
    bool was_paused = run->paused.count;

    if (was_paused) {
        describe(&shown, run, plan);
        journal_unlock(&run->changes.journal);
        resume_runs(&run->paused);
    }
    if (!confirm(run, undo_count(plan).due))
        return false;
    if (was_paused) {
        undo_plan_free(plan);
        changed_run_close(run);

        int result = changed_run_open(invocation, true, run, error);
        if (result < 0)
            return result;
    }
    if (make_plan(invocation, run, plan, error) < 0)
        return -EBUSY;
    if (!was_paused || undo_is_blocked(plan))
        return true;
    describe(&now, run, plan);
    if (!text_equal(buffer_text(&now), buffer_text(&shown)))
        return error_set(error, EAGAIN,
                         "nothing was changed, as the agent changed more while the question stood");
    return true;
}

static int undo(const struct invocation *invocation)
{
    AUTO_CHANGED_RUN struct changed_run run = CHANGED_RUN_EMPTY;
    AUTO_UNDO_PLAN struct undo_plan plan = {0};
    bool json = option_given(invocation, "json"), dry = option_given(invocation, "dry-run");
    struct run_id id;
    struct error error;

    if (changed_run_open(invocation, true, &run, &error) < 0 ||
        make_plan(invocation, &run, &plan, &error) < 0)
        return error_report(&error);
    name_live_logs(&plan);

    bool stale = run.changes.journal.ledger.stopped && !plan.force && undo_has_work(&plan);
    bool acts = !dry && !stale && !undo_is_blocked(&plan) && undo_has_work(&plan);
    bool asks = acts && !option_given(invocation, "yes");
    if (!json || asks) {
        changed_run_introduce(&run);
        print_steps(&plan, json ? stderr : stdout,
                    undo_is_blocked(&plan) && !dry ? SHOW_OBSTACLES : SHOW_ALL);
    }
    if (stale)
        say("this plan may destroy files that the run moved later, so it takes --force");

    int agreed = asks ? ask(invocation, &run, &plan, &error) : !stale;
    if (agreed < 0)
        return error_report(&error);
    if (!agreed)
        return json ? print_json(&run, &plan, NULL, EXIT_INCOMPLETE) : EXIT_INCOMPLETE;
    if (asks && undo_is_blocked(&plan)) {
        acts = false;
        print_steps(&plan, json ? stderr : stdout, SHOW_OBSTACLES);
    }
    if (acts && perform(&run, &plan, &id, &error) < 0)
        return error_report(&error);
    journal_unlock(&run.changes.journal);
    resume_runs(&run.paused);

    int status = undo_count(&plan).left || run.changes.journal.ledger.stopped ? EXIT_INCOMPLETE : 0;
    const char *own = acts && !plan.rolled_back ? id.text : NULL;
    if (json)
        return print_json(&run, &plan, own, status);
    print_steps(&plan, stdout, SHOW_FAILURES);
    summarize(&run, &plan, own, dry);
    return status;
}

static const struct option_row options[] = {
    {"to", 0, "N", "go back only to how things were before that step"},
    {"yes", 'y', NULL, "do not ask first"},
    {"dry-run", 'n', NULL, "show the plan and change nothing"},
    {"force", 0, NULL, "go on past conflicts, and undo all that can be"},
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
