/* Opens the log of one run, or those of a session's runs in turn. */
#include "tools/log/run_logs.h"

#include "audit/session.h"

static bool has_log(const struct run_list *runs)
{
    for (size_t i = runs->count; i-- > 0;) {
        AUTO_FREE char *path = NULL;

        if (store_log_of(runs, &runs->ids[i], &path, &(struct error){0}) == 0)
            return true;
    }
    return false;
}

int run_logs_open(const char *run, struct run_logs *out, struct error *error)
{
    out->session = session_named_by(run);
    if (!out->session)
        return store_find(run, &out->path, error);

    int result = session_runs(out->session, &out->runs, error);
    if (result == 0 && !has_log(&out->runs))
        return error_set(error, ENOENT, "no log of session %s is kept", out->session);
    return result;
}

static bool has_more_runs(struct run_logs *logs)
{
    struct run_list now;

    if (logs->step >= logs->runs.count &&
        session_runs(logs->session, &now, &(struct error){0}) == 0) {
        run_list_free(&logs->runs);
        logs->runs = now;
    }
    return logs->step < logs->runs.count;
}

bool run_logs_next(struct run_logs *logs)
{
    if (!logs->session && logs->count)
        return false;
    if (logs->session)
        free(take_pointer(&logs->path));
    while (!logs->path && has_more_runs(logs))
        logs->gone += store_log_of(&logs->runs, &logs->runs.ids[logs->step++], &logs->path,
                                   &(struct error){0}) < 0;
    if (!logs->path && logs->gone) {
        say("left out %zu run%s of session %s, whose log%s gone", logs->gone,
            logs->gone == 1 ? "" : "s", logs->session, logs->gone == 1 ? " is" : "s are");
        logs->gone = 0;
    }
    logs->count += logs->path != NULL;
    return logs->path;
}

void run_logs_close(struct run_logs *logs)
{
    free(logs->path);
    run_list_free(&logs->runs);
}
