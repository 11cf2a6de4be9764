/* Turns a live run's records into short lines, and folds away the routine ones. */
#include "tools/attach/activity.h"

#include <sys/param.h>
#include <time.h>

#include "base/array.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/attach/attach.h"

#define RED "\033[31m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

enum {
    RECORDS_AT_A_TIME = 2000, /* then keys and questions get their turn */
    RECALLED_BYTES = 512 << 10,
    RECALLED_LINES = 10,
    CLOCK_WIDTH = sizeof "00:00:00 " - 1,
    PROGRAM_WIDTH = 9,
    FEWEST_COLUMNS = 30,
};

/* What is folded, if the rules simply allowed it. */
static const struct {
    const char *key;
    const char *value;
} routine[] = {
    {"access", "read"},    {"op", "access"},     {"op", "getxattr"},  {"op", "listxattr"},
    {"op", "watch"},       {"op", "utimes"},     {"error", "ENOENT"}, {"error", "EEXIST"},
    {"path", "/dev/null"}, {"path", "/dev/tty"},
};

static bool is_routine(const struct entry *entry)
{
    if (span_equal(entry_get(entry, "probe"), "true"))
        return true;
    if (view_is_notable(entry))
        return false;
    for (size_t i = 0; i < COUNT_OF(routine); i++)
        if (entry_is(entry, routine[i].key, routine[i].value))
            return true;
    return false;
}

static void add_clock(struct buffer *out, const struct entry *entry)
{
    char clock[CLOCK_WIDTH + 1] = "";
    struct tm parts;

    if (localtime_r(&(time_t){attach_time_of(entry)}, &parts))
        strftime(clock, sizeof clock, "%H:%M:%S ", &parts);
    buffer_add_text(out, clock);
}

static void add_line(struct buffer *out, const struct entry *entry, const char *event,
                     size_t columns, bool coloured)
{
    AUTO_BUFFER struct buffer program = {0};

    add_clock(out, entry);
    entry_bytes(entry, "exe", &program);

    size_t used = view_add_within(out, path_base_name(buffer_text(&program)), PROGRAM_WIDTH);
    buffer_format(out, "%*s", (int)(PROGRAM_WIDTH + 1 - used), "");
    if (coloured)
        buffer_add_text(out, entry_is(entry, "verdict", "deny") ? RED : YELLOW);
    view_add_within(out, event, MAX(columns, FEWEST_COLUMNS) - CLOCK_WIDTH - PROGRAM_WIDTH - 1);
    buffer_add_text(out, coloured ? PLAIN "\r\n" : "\r\n");
}

/* False if the record is folded: it is routine, or says the same as the one before. */
static bool add_entry(struct activity *activity, const struct entry *entry, size_t columns,
                      struct buffer *out)
{
    AUTO_BUFFER struct buffer event = {0};

    if (is_routine(entry))
        return false;
    buffer_add_text(&event, entry_is(entry, "verdict", "deny") ? "denied " : "");
    entry_bytes(entry, "op", &event);
    buffer_format(&event, " %s", view_describe(&activity->view, entry));
    if (text_equal(buffer_text(&event), buffer_text(&activity->latest)))
        return false;

    add_line(out, entry, buffer_text(&event), columns,
             activity->view.colour && view_is_notable(entry));
    buffer_truncate(&activity->latest, 0);
    buffer_add_text(&activity->latest, buffer_text(&event));
    return true;
}

static void add_record(struct activity *activity, struct span line, size_t columns,
                       struct buffer *out)
{
    struct entry entry;

    if (entry_parse(line, &entry) && !add_entry(activity, &entry, columns, out))
        activity->folded++;
}

enum progress activity_follow(struct activity *activity, struct reader *log, size_t columns,
                              struct buffer *out)
{
    /* Asked first, so that what a run wrote just before it ended is still read. */
    bool live = reader_is_live(log);
    struct span line;

    for (int count = 0; count < RECORDS_AT_A_TIME; count++) {
        if (reader_next(log, &line) <= 0)
            return live ? PROGRESS_CURRENT : PROGRESS_ENDED;
        add_record(activity, line, columns, out);
    }
    return PROGRESS_BEHIND;
}

void activity_recall(struct activity *activity, struct reader *log, size_t columns,
                     struct buffer *out)
{
    AUTO_BUFFER struct buffer lines = {0};
    struct span line;

    /* The first line is the start record, or the end of some other. */
    if (reader_seek_last(log, RECALLED_BYTES) < 0 || reader_next(log, &line) <= 0)
        return;
    for (size_t bytes = 0; bytes < RECALLED_BYTES && reader_next(log, &line) > 0;
         bytes += line.length + 1)
        add_record(activity, line, columns, &lines);

    size_t start = lines.length;
    for (size_t ends = 0; start > 0; start--)
        if (lines.data[start - 1] == '\n' && ends++ == RECALLED_LINES)
            break;
    buffer_add_text(out, buffer_text(&lines) + start);
    activity->folded = 0;
}

void activity_free(struct activity *activity)
{
    view_free(&activity->view);
    buffer_free(&activity->latest);
}
