/* sysgate sessions: lists the sessions, or ends one. */
#include <poll.h>

#include "audit/session_life.h"
#include "base/array.h"
#include "base/json.h"
#include "base/path.h"
#include "base/string_list.h"
#include "cli/command.h"
#include "cli/run_cells.h"
#include "supervisor/gate/peers.h"
#include "tools/log/view.h"

#define ROW_FORMAT "%-*s  %-6s  %5s  %-19s  %-19s  "

enum {
    END_PAUSE_MS = 10,
    END_ATTEMPTS = 1000,
};

struct listed_session {
    const char *name;
    struct run_list runs; /* not empty */
};

static int compare_last_runs(const void *a, const void *b)
{
    const struct run_list *one = &((const struct listed_session *)a)->runs;
    const struct run_list *other = &((const struct listed_session *)b)->runs;

    return strcmp(one->ids[one->count - 1].text, other->ids[other->count - 1].text);
}

/* The oldest runs are the first to be removed. */
static void read_first_kept(const struct run_list *runs, struct overview *out)
{
    for (size_t i = 0; i < runs->count && !out->start.member_count; i++) {
        overview_free(out);
        *out = (struct overview){0};
        overview_read(runs, &runs->ids[i], out);
    }
}

static void add_object(const struct listed_session *session, const struct overview *first,
                       const struct overview *last, struct buffer *out)
{
    json_begin_object(out, NULL);
    json_add_text(out, "name", session->name);
    json_add_text(out, "state", session_state_name(session_state(session->name)));
    json_add_integer(out, "runs", (int64_t)session->runs.count);
    add_copied_value(out, "started", entry_get(&first->start, "time"));
    add_copied_value(out, "last_started", entry_get(&last->start, "time"));
    json_add_text(out, "last_run", session->runs.ids[session->runs.count - 1].text);
    add_copied_value(out, "workspace", entry_get(&first->start, "workspace"));
    json_end_object(out);
}

static void add_session(const struct listed_session *session, bool as_json, int name_width,
                        struct buffer *out)
{
    AUTO_OVERVIEW struct overview first = {0}, last = {0};
    AUTO_FREE char *count = must_format("%zu", session->runs.count);

    read_first_kept(&session->runs, &first);
    overview_read(&session->runs, &session->runs.ids[session->runs.count - 1], &last);
    if (as_json) {
        add_object(session, &first, &last, out);
        return;
    }
    buffer_format(out, ROW_FORMAT, name_width, session->name,
                  session_state_name(session_state(session->name)), count,
                  started_cell(&first).text, started_cell(&last).text);
    add_workspace_cell(&first, out);
    while (out->data[out->length - 1] == ' ')
        buffer_truncate(out, out->length - 1);
    buffer_add_byte(out, '\n');
}

static void print_sessions(const struct listed_session *sessions, size_t count, bool as_json)
{
    AUTO_BUFFER struct buffer out = {.limit = VIEW_LINE_LIMIT};
    int name_width = (int)strlen("NAME");

    for (size_t i = 0; i < count; i++)
        if ((int)strlen(sessions[i].name) > name_width)
            name_width = (int)strlen(sessions[i].name);
    if (as_json)
        json_begin_array(&out, NULL);
    else if (count)
        buffer_format(&out, ROW_FORMAT "WORKSPACE\n", name_width, "NAME", "STATE", "RUNS",
                      "STARTED", "LAST RUN");
    else
        say("there are no sessions yet");
    for (size_t i = 0; i < count; i++)
        add_session(&sessions[i], as_json, name_width, &out);
    buffer_add_text(&out, as_json ? "]\n" : "");
    fputs(buffer_text(&out), stdout);
}

static int list_sessions(bool as_json, struct error *error)
{
    AUTO_BUFFER struct buffer names = {0};
    AUTO_FREE struct listed_session *sessions = NULL;
    size_t count = 0;
    int result = session_list(&names, error);

    if (result < 0)
        return result;
    FOR_EACH_STRING(name, &names) {
        struct run_list runs = {0};

        /* It may have none yet, with `attach` waiting for the first. */
        if (session_runs(name, &runs, error) < 0 || !runs.count) {
            run_list_free(&runs);
            continue;
        }
        sessions = array_grow(sessions, count, sizeof *sessions);
        sessions[count++] = (struct listed_session){name, runs};
    }
    if (count)
        qsort(sessions, count, sizeof *sessions, compare_last_runs);
    print_sessions(sessions, count, as_json);
    for (size_t i = 0; i < count; i++)
        run_list_free(&sessions[i].runs);
    return 0;
}

static int end_session(const char *name, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    int result = session_runs(name, &runs, error) ?: session_mark_ended(name, error);

    if (result != 0)
        return result;

    AUTO_FREE char *folder = session_folder(name);
    AUTO_FREE char *live = path_join(folder, SESSION_LIVE_NAME);
    peers_end(&(struct peers){live, .own_id = ""});
    for (int attempt = 0; attempt < END_ATTEMPTS; attempt++) {
        if (session_state(name) == SESSION_ENDED)
            return session_mark_ended(name, error); /* for what the runs held until now */
        poll(NULL, 0, END_PAUSE_MS);
    }
    return error_set(error, EBUSY,
                     "session %s still has a run going; see \"sysgate runs --session %s\"", name,
                     name);
}

static int run_sessions(const struct invocation *invocation)
{
    const char *ending = option_value(invocation, "end");
    bool as_json = option_given(invocation, "json");
    struct error error;
    int result = ending ? end_session(session_named_by(ending) ?: ending, &error) : 0;

    if (result == 0 && (!ending || as_json))
        result = list_sessions(as_json, &error);
    return result < 0 ? error_report(&error) : 0;
}

static const struct option_row options[] = {
    {"end", 0, "SESSION", "kill what this session still runs, and forget its answers"},
    {"json", 0, NULL, "print an array with an object for each session"},
    {0},
};

const struct command command_sessions = {
    .name = "sessions",
    .operands = "",
    .summary = "list the sessions, the latest last",
    .example = "sysgate sessions",
    .options = options,
    .run = run_sessions,
};
