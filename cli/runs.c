/* sysgate runs: lists the runs in the state folder, oldest first. */
#include <inttypes.h>

#include "audit/totals.h"
#include "base/json.h"
#include "cli/command.h"
#include "cli/run_cells.h"
#include "cli/run_filter.h"
#include "tools/log/view.h"
#include "tools/steps/unwrap.h"

#define ROW_FORMAT "%-10s  %-19s  %7s  %-10s  %8s  %6s  "

enum {
    COMMAND_WIDTH = 26, /* what is left of 120 columns */
    PIPED_COMMAND_WIDTH = 80,
};

static struct cell duration_cell(const struct overview *run)
{
    struct cell cell = {"-"};
    int64_t total;

    if (!scan_integer(scan_find(entry_get(&run->end, "usage"), "wall_ms"), &total))
        return cell;

    int64_t seconds = total / 1000;
    if (seconds == 0)
        snprintf(cell.text, sizeof cell.text, "%" PRId64 "ms", total);
    else if (seconds < 60)
        snprintf(cell.text, sizeof cell.text, "%" PRId64 ".%ds", seconds, (int)(total / 100 % 10));
    else if (seconds < 3600)
        snprintf(cell.text, sizeof cell.text, "%dm%02ds", (int)(seconds / 60), (int)(seconds % 60));
    else
        snprintf(cell.text, sizeof cell.text, "%" PRId64 "h%02dm", seconds / 3600,
                 (int)(seconds / 60 % 60));
    return cell;
}

static struct cell status_cell(const struct overview *run)
{
    struct cell cell;
    int64_t number;

    if (scan_integer(entry_get(&run->end, "signal"), &number))
        snprintf(cell.text, sizeof cell.text, "signal %" PRId64, number);
    else if (scan_integer(entry_get(&run->end, "exit"), &number))
        snprintf(cell.text, sizeof cell.text, "exit %" PRId64, number);
    else
        snprintf(cell.text, sizeof cell.text, "%s", run_state_name(run->state));
    return cell;
}

static struct cell count_cell(bool known, int64_t count)
{
    struct cell cell = {"-"};

    if (known)
        snprintf(cell.text, sizeof cell.text, "%" PRId64, count);
    return cell;
}

static void add_row(const struct run_id *id, const struct overview *run, struct buffer *out)
{
    AUTO_BUFFER struct buffer command = {0};
    struct totals totals = {0};
    bool has_totals = totals_of_run(run, &totals);

    buffer_format(out, ROW_FORMAT, id->text, started_cell(run).text, duration_cell(run).text,
                  status_cell(run).text, count_cell(run->records, run->records).text,
                  count_cell(has_totals, totals.denied).text);
    add_workspace_cell(run, out);
    unwrap_command(&run->start, &command);
    view_add_within(out, command.length ? command.data : "-",
                    isatty(STDOUT_FILENO) ? COMMAND_WIDTH : PIPED_COMMAND_WIDTH);
    buffer_add_byte(out, '\n');
}

static void add_object(const struct run_id *id, const struct overview *run, struct buffer *out)
{
    struct totals totals = {0};

    json_begin_object(out, NULL);
    json_add_text(out, "id", id->text);
    json_add_text(out, "state", run_state_name(run->state));
    add_copied_value(out, "started", entry_get(&run->start, "time"));
    add_copied_value(out, "ended", entry_get(&run->end, "time"));
    add_copied_value(out, "mode", entry_get(&run->start, "mode"));
    add_copied_value(out, "command", entry_get(&run->start, "argv"));
    add_copied_value(out, "workspace", entry_get(&run->start, "workspace"));
    add_copied_value(out, "session", entry_get(&run->start, "session"));
    add_copied_value(out, "exit", entry_get(&run->end, "exit"));
    add_copied_value(out, "signal", entry_get(&run->end, "signal"));
    json_add_integer(out, "records", run->records);
    if (totals_of_run(run, &totals))
        json_add_integer(out, "denied", totals.denied);
    else
        json_add_raw(out, "denied", "null");
    add_copied_value(out, "usage", entry_get(&run->end, "usage"));
    json_add_text(out, "log", run->path);
    json_end_object(out);
}

static void print_run(const struct run_id *id, const struct overview *run, bool as_json,
                      bool is_first)
{
    AUTO_BUFFER struct buffer out = {.limit = VIEW_LINE_LIMIT};

    if (as_json && !is_first)
        fputs(",\n", stdout);
    if (!as_json && is_first)
        printf(ROW_FORMAT "%-*s  COMMAND\n", "ID", "STARTED", "TOOK", "STATUS", "RECORDS", "DENIED",
               WORKSPACE_WIDTH, "WORKSPACE");
    (as_json ? add_object : add_row)(id, run, &out);
    fputs(buffer_text(&out), stdout);
}

static int list_runs(const struct invocation *invocation)
{
    AUTO_RUN_LIST struct run_list list = {0};
    AUTO_RUN_FILTER struct run_filter filter = {0};
    bool as_json = option_given(invocation, "json");
    struct error error;
    size_t shown = 0;

    if (run_filter_read(invocation, &filter, &error) < 0 || store_list(&list, &error) < 0)
        return error_report(&error);
    fputs(as_json ? "[" : "", stdout);
    for (size_t i = 0; i < list.count && !ferror(stdout); i++) {
        AUTO_OVERVIEW struct overview run = {0};

        overview_read(&list, &list.ids[i], &run);
        if (run_filter_passes(&filter, &run))
            print_run(&list.ids[i], &run, as_json, shown++ == 0);
    }
    if (as_json)
        fputs("]\n", stdout);
    else if (!list.count)
        say("there are no runs in %s yet", list.folder);
    else if (!shown)
        say("no run matches");
    return 0;
}

static const struct option_row options[] = {
    {"project", 0, "DIR", "only the runs of this folder's project"},
    {"session", 0, "SESSION", "only the runs of this session"},
    {"since", 0, "TIME",
     "only runs that started since then: an age such as 2h, or a date and time"},
    {"until", 0, "TIME", "only runs that had started by then"},
    {"json", 0, NULL, "print an array with an object for each run"},
    {0},
};

const struct command command_runs = {
    .name = "runs",
    .operands = "",
    .summary = "list the recorded runs, oldest first",
    .example = "sysgate runs | tail -5",
    .options = options,
    .run = list_runs,
};
