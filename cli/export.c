/* sysgate export: prints the records of a run in a format that other tools read. */
#include "tools/export/export.h"
#include "base/array.h"
#include "base/text.h"
#include "cli/command.h"
#include "tools/log/run_logs.h"
#include "tools/log/traversal.h"
#include "tools/ruleset/view.h"

enum {
    BATCH = 64 << 10
};

static const struct export_format {
    const char *name;
    bool is_json;
    void (*add_heading)(struct buffer *out);
    void (*add)(struct exporter *exporter, const struct entry *entry, struct buffer *out);
} formats[] = {
    {"ocsf", true, NULL, export_ocsf},
    {"csv", false, export_csv_heading, export_csv},
};

/* Says what is wrong if there is none. */
static const struct export_format *choose_format(const struct invocation *invocation)
{
    const char *name = option_value(invocation, "format");

    for (const struct export_format *format = formats; format < formats + COUNT_OF(formats);
         format++) {
        if (name && !text_equal(name, format->name))
            continue;
        if (format->is_json || !option_given(invocation, "json"))
            return format;
        say("--json does not go with --format %s", name);
        return NULL;
    }
    say("there is no format \"%s\"; --format takes ocsf or csv", name);
    return NULL;
}

/* Returns an exit status. */
static int export_log(const struct export_format *format, const char *path, bool *needs_heading)
{
    AUTO_TRAVERSAL struct traversal traversal = TRAVERSAL_CLOSED;
    AUTO_EXPORTER struct exporter exporter = {.text.limit = EXPORT_LINE_LIMIT,
                                              .escaped.limit = EXPORT_LINE_LIMIT};
    AUTO_BUFFER struct buffer out = {.limit = EXPORT_LINE_LIMIT};
    struct error error;

    if (traversal_open(&traversal, path, &error) < 0)
        return error_report(&error);
    for (struct entry entry; traversal_next(&traversal, &entry);) {
        if (*needs_heading)
            format->add_heading(&out);
        *needs_heading = false;
        format->add(&exporter, &entry, &out);
        if (out.length < BATCH && !out.overflowed)
            continue;
        if (view_print(&out, 0) != 0)
            return EXIT_OWN_FAILURE;
        buffer_truncate(&out, 0);
    }
    return view_print(&out, 0) != 0 ? EXIT_OWN_FAILURE : traversal_conclude(&traversal);
}

static int run_export(const struct invocation *invocation)
{
    const struct export_format *format = choose_format(invocation);
    AUTO_RUN_LOGS struct run_logs logs = {0};
    struct error error;
    int status = 0;

    if (!format)
        return EXIT_OWN_FAILURE;
    if (run_logs_open(invocation->operands[0], &logs, &error) < 0)
        return error_report(&error);
    for (bool needs_heading = format->add_heading;
         status != EXIT_OWN_FAILURE && run_logs_next(&logs);)
        status = export_log(format, logs.path, &needs_heading) ?: status;
    return status;
}

const struct command command_export = {
    .name = "export",
    .operands = "[RUN]",
    .summary = "print a run's records as OCSF events or as CSV",
    .example = "sysgate export --format csv > run.csv",
    .options =
        (const struct option_row[]){
            {"format", 0, "ocsf|csv", "OCSF events, one a line (the default), or a table"},
            {"json", 0, NULL, "the same as --format ocsf"},
            {0},
        },
    .most_operands = 1,
    .run = run_export,
};
