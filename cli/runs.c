/* sysgate runs: lists the runs in the state folder, oldest first. */
#include <inttypes.h>
#include <time.h>

#include "audit/overview.h"
#include "base/home.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "cli/command.h"
#include "tools/log/view.h"

#define ROW_FORMAT "%-10s  %-19s  %7s  %-10s  %8s  %6s  "

enum {
    /* What is left of 120 columns. */
    WORKSPACE_WIDTH = 20,
    COMMAND_WIDTH = 26,
};

struct cell {
    char text[32];
};

static struct cell started_cell(const struct overview *run)
{
    AUTO_BUFFER struct buffer stamp = {0};
    struct cell cell = {"-"};
    struct tm parts = {0};

    if (scan_text(entry_get(&run->start, "time"), &stamp) &&
        strptime(buffer_text(&stamp), "%Y-%m-%dT%H:%M:%S", &parts) &&
        localtime_r(&(time_t){timegm(&parts)}, &parts))
        strftime(cell.text, sizeof cell.text, "%Y-%m-%d %H:%M:%S", &parts);
    return cell;
}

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

/* From "~" where it can be. On a terminal it is the end that is kept, as that names the project. */
static void add_workspace(const struct overview *run, struct buffer *out)
{
    AUTO_FREE char *home = home_folder();
    AUTO_BUFFER struct buffer path = {0};
    bool known = entry_bytes(&run->start, "workspace", &path);
    const char *inside = known && home && home[1] ? path_beneath(buffer_text(&path), home) : NULL;
    AUTO_FREE char *whole = inside ? must_format("~%s%s", *inside ? "/" : "", inside)
                                   : must_copy(known ? buffer_text(&path) : "-");
    const char *shown = whole;
    size_t width = 0;

    if (isatty(STDOUT_FILENO) && strlen(whole) > WORKSPACE_WIDTH) {
        width = view_add_within(out, "...", SIZE_MAX);
        shown += strlen(whole) - (WORKSPACE_WIDTH - width);
        while ((*shown & 0xc0) == 0x80)
            shown++;
    }
    width += view_add_within(out, shown, SIZE_MAX);
    buffer_format(out, "%*s  ", width < WORKSPACE_WIDTH ? WORKSPACE_WIDTH - (int)width : 0, "");
}

static void add_row(const struct run_id *id, const struct overview *run, struct buffer *out)
{
    AUTO_BUFFER struct buffer command = {0};
    int64_t denied = 0;
    bool has_totals = scan_integer(scan_find(entry_get(&run->end, "totals"), "denied"), &denied);

    buffer_format(out, ROW_FORMAT, id->text, started_cell(run).text, duration_cell(run).text,
                  status_cell(run).text, count_cell(run->records, run->records).text,
                  count_cell(has_totals, denied).text);
    add_workspace(run, out);
    entry_command(&run->start, &command);
    view_add_within(out, command.length ? command.data : "-",
                    isatty(STDOUT_FILENO) ? COMMAND_WIDTH : SIZE_MAX);
    buffer_add_byte(out, '\n');
}

static void copy_value(struct buffer *out, const char *key, struct span value)
{
    json_add_raw(out, key, value.start ? "" : "null");
    buffer_add(out, value.start, value.length);
}

static void add_object(const struct run_id *id, const struct overview *run, struct buffer *out)
{
    json_begin_object(out, NULL);
    json_add_text(out, "id", id->text);
    json_add_text(out, "state", run_state_name(run->state));
    copy_value(out, "started", entry_get(&run->start, "time"));
    copy_value(out, "ended", entry_get(&run->end, "time"));
    copy_value(out, "mode", entry_get(&run->start, "mode"));
    copy_value(out, "command", entry_get(&run->start, "argv"));
    copy_value(out, "workspace", entry_get(&run->start, "workspace"));
    copy_value(out, "exit", entry_get(&run->end, "exit"));
    copy_value(out, "signal", entry_get(&run->end, "signal"));
    json_add_integer(out, "records", run->records);
    copy_value(out, "denied", scan_find(entry_get(&run->end, "totals"), "denied"));
    copy_value(out, "usage", entry_get(&run->end, "usage"));
    json_add_text(out, "log", run->path);
    json_end_object(out);
}

static void print_run(const struct run_list *list, const struct run_id *id, bool as_json)
{
    AUTO_OVERVIEW struct overview run = {0};
    AUTO_BUFFER struct buffer out = {.limit = VIEW_LINE_LIMIT};

    overview_read(list, id, &run);
    if (as_json)
        add_object(id, &run, &out);
    else
        add_row(id, &run, &out);
    fputs(buffer_text(&out), stdout);
}

static int list_runs(const struct invocation *invocation)
{
    AUTO_RUN_LIST struct run_list list = {0};
    bool as_json = option_given(invocation, "json");
    struct error error;

    if (store_list(&list, &error) < 0)
        return error_report(&error);
    if (as_json)
        fputs("[", stdout);
    else if (list.count)
        printf(ROW_FORMAT "%-*s  COMMAND\n", "ID", "STARTED", "TOOK", "STATUS", "RECORDS", "DENIED",
               WORKSPACE_WIDTH, "WORKSPACE");
    else
        say("there are no runs in %s yet", list.folder);
    for (size_t i = 0; i < list.count && !ferror(stdout); i++) {
        if (as_json && i > 0)
            fputs(",\n", stdout);
        print_run(&list, &list.ids[i], as_json);
    }
    if (as_json)
        fputs("]\n", stdout);
    return 0;
}

static const struct option_row options[] = {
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
