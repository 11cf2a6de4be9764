/* sysgate report: what a run did, on one screen, as JSON or as a page. */
#include "tools/report/report.h"

#include "audit/overview.h"
#include "audit/session.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "tools/log/view.h"
#include "tools/report/page.h"
#include "tools/steps/list.h"
#include "undo/store/history.h"

enum {
    EXIT_FOUND = 1,
    EXIT_CANNOT_TELL = 2,
};

struct conditions {
    bool findings;
    bool denied;
};

static int read_conditions(const struct invocation *invocation, struct conditions *out,
                           struct error *error)
{
    for (size_t i = 0; i < invocation->option_count; i++) {
        if (!text_equal(invocation->options[i].name, "fail-on"))
            continue;

        AUTO_FREE char *words = must_copy(invocation->options[i].value);
        for (char *rest = words, *word; (word = strsep(&rest, ","));) {
            if (text_equal(word, "findings"))
                out->findings = true;
            else if (text_equal(word, "denied"))
                out->denied = true;
            else
                return error_set(error, EINVAL,
                                 "--fail-on takes \"findings\" or \"denied\", not \"%s\"", word);
        }
    }
    return 0;
}

/* A check in CI must not pass because part of the run went unseen. */
static int status_of(struct report_outcome outcome, struct conditions fail_on)
{
    if ((fail_on.findings && outcome.findings) || (fail_on.denied && outcome.denied))
        return EXIT_FOUND;
    if ((fail_on.findings && (outcome.partial || outcome.capped)) ||
        (fail_on.denied && outcome.partial)) {
        say("the report does not cover the whole run, so --fail-on cannot pass it");
        return EXIT_CANNOT_TELL;
    }
    return outcome.damaged ? EXIT_FOUND : 0;
}

static void print(const struct invocation *invocation, const struct report *report)
{
    AUTO_BUFFER struct buffer rest = {.limit = VIEW_LINE_LIMIT};
    const char *no_colour = getenv("NO_COLOR");
    const struct report_style style = {
        .all = option_given(invocation, "all"),
        .colour = isatty(STDOUT_FILENO) && (!no_colour || !*no_colour),
        .stream = stdout,
    };

    if (option_given(invocation, "json")) {
        report_json(report, &style, &rest);
        buffer_add_byte(&rest, '\n');
    } else {
        report_text(report, &style, &rest);
    }
    fputs(buffer_text(&rest), stdout);
}

static int add_log(struct report *report, const char *path, struct error *error)
{
    AUTO_READER struct reader reader = READER_CLOSED;

    return reader_open(&reader, path, error) ?: report_add_log(report, &reader, path, error);
}

/* If they cannot be had, the report says that it goes by the calls. */
static void add_changes(struct report *report, const struct run_list *runs, bool is_session,
                        size_t step)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    struct error ignored;

    if (history_open(&history, runs->ids, runs->count, is_session, &ignored) == 0 &&
        history_load(&history, step, &changes, &ignored) == 0)
        report_add_changes(report, &changes);
}

/* A log that only claims a run's id has no right to that run's changes. */
static bool has_store(const struct entry *start, struct run_id *id)
{
    struct error ignored;
    AUTO_RUN_LIST struct run_list list = {.folder = store_runs_folder(&ignored)};
    AUTO_OVERVIEW struct overview stored = {0};
    AUTO_BUFFER struct buffer text = {0};

    if (!list.folder || !entry_bytes(start, "id", &text) || !store_is_id(buffer_text(&text)) ||
        span_equal(entry_get(start, "undo"), "false"))
        return false;
    memcpy(id->text, text.data, sizeof id->text);
    overview_read(&list, id, &stored);
    return span_equal(start->line, buffer_text(&stored.first_line));
}

static int add_run(struct report *report, const char *run, size_t step, struct error *error)
{
    AUTO_FREE char *path = NULL;
    struct run_id id;
    int result = store_find(run, &path, error) ?: add_log(report, path, error);

    if (result == 0 && has_store(report_start(report), &id))
        add_changes(report, &(struct run_list){.ids = &id, .count = 1}, false, step);
    return result;
}

static int add_session(struct report *report, const char *name, struct error *error)
{
    AUTO_RUN_LIST struct run_list list = {0};
    int result = session_runs(name, &list, error);
    bool any_saves = false;

    for (size_t i = 0; result == 0 && i < list.count; i++) {
        AUTO_FREE char *path = NULL;

        if (store_log_of(&list, &list.ids[i], &path, error) < 0 || add_log(report, path, error) < 0)
            report_add_gap(report, error->text);
        else
            any_saves |= !span_equal(entry_get(report_start(report), "undo"), "false");
    }
    if (any_saves)
        add_changes(report, &list, true, 0);
    return result;
}

/* Narrows `*run` and the options to the step, if one is asked for. */
static int choose_step(const char *number, struct step_list *steps, const char **run,
                       struct report_options *options, struct error *error)
{
    int result = number ? step_list_read(*run, steps, error) : 0;

    if (!number || result < 0)
        return result;
    options->step = step_list_choose(steps, number, error);
    if (!options->step)
        return -EINVAL;
    options->session = NULL;
    *run = steps->is_session ? options->step->run.text : steps->name;
    return 0;
}

/* The caller frees the array. */
static struct rule_flag *rules_files(const struct invocation *invocation, size_t *count)
{
    struct rule_flag *flags = must_allocate(invocation->option_count + 1, sizeof *flags);

    for (size_t i = 0; i < invocation->option_count; i++)
        if (text_equal(invocation->options[i].name, "rules"))
            flags[(*count)++] = invocation->options[i];
    return flags;
}

static int make_report(const struct invocation *invocation)
{
    const char *html = option_value(invocation, "html"), *run = invocation->operands[0];
    struct report_options options = {.session = session_named_by(run)};
    AUTO_FREE struct rule_flag *flags = rules_files(invocation, &options.rules.flag_count);
    AUTO_STEP_LIST struct step_list steps = {0};
    AUTO_PAGE struct page *page = NULL;
    struct conditions fail_on = {0};
    struct error error;

    if (read_conditions(invocation, &fail_on, &error) < 0 ||
        choose_step(option_value(invocation, "step"), &steps, &run, &options, &error) < 0 ||
        (html && page_create(html, invocation->operands[0], &page, &error) < 0))
        return error_report(&error);
    options.page = page;
    options.rules.flags = flags;

    AUTO_REPORT struct report *report = report_create(&options);
    if ((options.session
             ? add_session(report, options.session, &error)
             : add_run(report, run, options.step ? options.step->in_run : 0, &error)) < 0 ||
        report_finish(report, &error) < 0 || (page && page_finish(page, report, &error) < 0))
        return error_report(&error);
    print(invocation, report);
    fflush(stdout);
    return status_of(report_outcome(report), fail_on);
}

static const struct option_row options[] = {
    {"all", 'a', NULL, "every finding, process and name, however long that is"},
    {"step", 0, "N", "only this step"},
    {"html", 0, "FILE", "also write a page with the steps, their patches and every record"},
    {"fail-on", 0, "findings|denied", "exit 1 if there are findings, or if a call was denied"},
    {"rules", 'r', "FILE", "also take the [accept] lines of this rules file; may repeat"},
    {"json", 0, NULL, "print one JSON object"},
    {0},
};

const struct command command_report = {
    .name = "report",
    .operands = "[RUN]",
    .summary = "show what matters in a run: findings, then the process tree",
    .example = "sysgate report --fail-on findings --html report.html",
    .options = options,
    .most_operands = 1,
    .run = make_report,
};
