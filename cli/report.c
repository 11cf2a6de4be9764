/* sysgate report: what a run did, on one screen, as JSON or as a page. */
#include "tools/report/report.h"

#include "audit/store.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "rules/guarded.h"
#include "tools/log/view.h"
#include "tools/report/page.h"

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

static void open_list(void *context, const char *workspace, const char *home)
{
    struct error error;

    if (guarded_list_create(*workspace == '/' ? workspace : "/", *home == '/' ? home : NULL,
                            context, &error) < 0)
        say("files that run later may be missed: %s", error.text);
}

static bool list_has(void *context, const char *path)
{
    struct guarded_list **list = context;

    if (!*list)
        open_list(list, "", "");
    return *list && guarded_list_find(*list, (struct path_subject){.path = path}).rule;
}

static void close_list(struct guarded_list **list)
{
    guarded_list_free(*list);
}

static int make_report(const struct invocation *invocation)
{
    const char *html = option_value(invocation, "html");
    AUTO_READER struct reader reader = READER_CLOSED;
    AUTO_REPORT struct report *report = NULL;
    AUTO_PAGE struct page *page = NULL;
    AUTO_FREE char *path = NULL;
    CLEANUP(close_list) struct guarded_list *list = NULL;
    const struct later_list later = {open_list, list_has, &list};
    struct conditions fail_on = {0};
    struct error error;

    if (read_conditions(invocation, &fail_on, &error) < 0 ||
        store_find(invocation->operands[0], &path, &error) < 0 ||
        reader_open(&reader, path, &error) < 0 || (html && page_create(html, &page, &error) < 0) ||
        report_read(&reader, path, page, &later, &report, &error) < 0 ||
        (page && page_finish(page, report, &error) < 0))
        return error_report(&error);
    print(invocation, report);
    fflush(stdout);
    return status_of(report_outcome(report), fail_on);
}

static const struct option_row options[] = {
    {"all", 'a', NULL, "every finding, process and name, however long that is"},
    {"html", 0, "FILE", "also write a page with a timeline and every record"},
    {"fail-on", 0, "findings|denied", "exit 1 if there are findings, or if a call was denied"},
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
