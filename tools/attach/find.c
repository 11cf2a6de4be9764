/* Picks the run to attach to. */
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <time.h>

#include "audit/overview.h"
#include "audit/session_life.h"
#include "base/memory.h"
#include "base/string_list.h"
#include "tools/attach/attach.h"
#include "tools/log/view.h"

enum {
    START_PAUSE_MS = 10,
    START_ATTEMPTS = 300,
    COMMAND_WIDTH = 28,
};

time_t attach_time_of(const struct entry *entry)
{
    AUTO_BUFFER struct buffer stamp = {0};
    struct tm parts = {0};

    scan_text(entry_get(entry, "time"), &stamp);
    return strptime(buffer_text(&stamp), "%Y-%m-%dT%H:%M:%S", &parts) ? timegm(&parts) : 0;
}

void attach_add_age(struct buffer *out, const struct entry *start)
{
    time_t started = attach_time_of(start);
    int64_t seconds = started ? time(NULL) - started : 0;

    if (seconds < 120)
        buffer_format(out, "%" PRId64 " s", MAX(seconds, 0));
    else if (seconds < 7200)
        buffer_format(out, "%" PRId64 " min", seconds / 60);
    else
        buffer_format(out, "%" PRId64 " h", seconds / 3600);
}

static void add_choice(struct buffer *out, const struct run_id *id, const struct entry *start)
{
    AUTO_BUFFER struct buffer age = {0}, command = {0}, workspace = {0};

    attach_add_age(&age, start);
    entry_command(start, &command);
    entry_bytes(start, "workspace", &workspace);
    buffer_format(out, "  %s  %7s  ", id->text, buffer_text(&age));

    size_t used = view_add_within(out, buffer_text(&command), COMMAND_WIDTH);
    buffer_format(out, "%*s  in ", (int)(COMMAND_WIDTH - used), "");
    view_add_within(out, buffer_text(&workspace), SIZE_MAX);
    buffer_add_byte(out, '\n');
}

/* Returns how many are active. */
static size_t add_sessions(struct buffer *choices, char **first)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;

    session_list(&names, &(struct error){0});
    FOR_EACH_STRING(name, &names) {
        if (session_state(name) != SESSION_ACTIVE)
            continue;
        buffer_format(choices, "  " SESSION_PREFIX "%s\n", name);
        if (count++ == 0)
            *first = must_copy(name);
    }
    return count;
}

/* A session stands for its runs. */
static int find_only_live(char **path, char **session, struct error *error)
{
    AUTO_RUN_LIST struct run_list list = {0};
    AUTO_BUFFER struct buffer choices = {0};
    AUTO_FREE char *found = NULL;
    size_t sessions = add_sessions(&choices, session), count = sessions;
    int result = store_list(&list, error);

    if (result < 0)
        return result;
    for (size_t i = 0; i < list.count; i++) {
        AUTO_OVERVIEW struct overview run = {0};

        overview_read(&list, &list.ids[i], &run);
        if (run.state != RUN_RUNNING || entry_get(&run.start, "session").start)
            continue;
        add_choice(&choices, &list.ids[i], &run.start);
        if (count++ == 0)
            found = take_pointer(&run.path);
    }
    if (count == 0)
        return error_set(error, ENOENT, "no run is live; \"sysgate runs\" lists the finished ones");
    if (count > 1) {
        fputs(buffer_text(&choices), stderr);
        return error_set(error, EINVAL, "%zu %s are live; choose one with \"sysgate attach ID\"",
                         count,
                         sessions == count ? "sessions"
                         : sessions        ? "runs and sessions"
                                           : "runs");
    }
    *path = take_pointer(&found);
    return 0;
}

/* A run creates its log a moment before it writes the start record. */
static bool read_start(struct attached_run *run)
{
    struct span line = {"", 0};

    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        bool live = reader_is_live(&run->log);

        if (reader_next(&run->log, &line) != 0 || !live)
            break;
        poll(NULL, 0, START_PAUSE_MS);
    }
    buffer_add(&run->first_line, line.start, line.length);
    return entry_parse((struct span){run->first_line.data, run->first_line.length}, &run->start);
}

int attach_find(const char *name, struct attached_run *run, struct error *error)
{
    AUTO_FREE char *path = NULL;

    if (session_named_by(name)) {
        run->session = must_copy(session_named_by(name));
        return session_check_name(run->session, error);
    }

    int result =
        name ? store_find(name, &path, error) : find_only_live(&path, &run->session, error);
    if (run->session)
        return result;
    if (result == 0)
        result = reader_open(&run->log, path, error);
    if (result < 0)
        return result;
    if (!read_start(run) || store_id_in_log(path, &run->id) < 0)
        return error_set(error, EBADMSG, "%s is not a sysgate log: it has no start record", path);
    return 0;
}
