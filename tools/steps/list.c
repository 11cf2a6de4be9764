/* The steps of a run or of a session. */
#include "tools/steps/list.h"

#include <sys/stat.h>

#include "audit/overview.h"
#include "audit/session.h"
#include "base/memory.h"
#include "base/project.h"
#include "base/text.h"
#include "tools/steps/overlap.h"
#include "tools/steps/reading.h"
#include "tools/steps/tally.h"

const char *step_kind_name(enum step_kind kind)
{
    static const char *const names[] = {
        [STEP_COMMAND] = "command", [STEP_OWN] = "own", [STEP_HOUSEKEEPING] = "housekeeping"};

    return names[kind];
}

const char *step_state_name(enum step_progress state)
{
    static const char *const names[] = {[STEP_FINISHED] = "finished",
                                        [STEP_RUNNING] = "running",
                                        [STEP_CRASHED] = "crashed",
                                        [STEP_MISSING] = "missing"};

    return names[state];
}

static bool ran_in(const struct overview *run, const char *project)
{
    AUTO_BUFFER struct buffer workspace = {0};
    AUTO_FREE char *own =
        entry_bytes(&run->start, "workspace", &workspace) ? project_of(workspace.data) : NULL;

    return own && text_equal(own, project);
}

/* A run that has steps of its own is seen best by those. */
static char *name_of(const struct overview *run, const struct run_id *id)
{
    AUTO_BUFFER struct buffer session = {0};

    return entry_bytes(&run->start, "session", &session) && !entry_get(&run->start, "steps").start
               ? must_format(SESSION_PREFIX "%s", buffer_text(&session))
               : must_copy(id->text);
}

int step_list_latest(bool only_here, char **run, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *project = here ? project_of(here) : must_copy("");
    AUTO_FREE char *elsewhere = NULL;
    int result = store_list(&runs, error);

    if (result < 0)
        return result;
    for (size_t i = runs.count; i-- > 0;) {
        AUTO_OVERVIEW struct overview overview = {0};

        overview_read(&runs, &runs.ids[i], &overview);
        if (!overview.start.member_count || entry_is(&overview.start, "mode", "undo"))
            continue;
        if (ran_in(&overview, project)) {
            *run = name_of(&overview, &runs.ids[i]);
            return 0;
        }
        if (!elsewhere)
            elsewhere = name_of(&overview, &runs.ids[i]);
    }
    if (!elsewhere)
        return error_set(error, ENOENT, "there are no runs in %s yet", runs.folder);
    if (only_here)
        return error_set(error, ENOENT,
                         "there are no runs in the project %s; \"sysgate runs\" lists those "
                         "elsewhere, which you can name by id",
                         project);
    *run = take_pointer(&elsewhere);
    return 0;
}

/* A run keeps its number whatever has become of its log. */
static void add_run(struct step_list *list, const struct run_list *runs, const struct run_id *id)
{
    AUTO_FREE char *path = NULL;
    struct error ignored;
    size_t before = list->count;
    int result = store_log_of(runs, id, &path, &ignored) ?: reading_add_log(list, path, &ignored);

    if (list->count > before)
        return;

    struct listed_step *step = reading_add_step(list, id);
    step->command = must_copy("");
    step->state = result == -EAGAIN ? STEP_RUNNING : STEP_MISSING;
}

static int read_session(const char *name, struct step_list *out, struct error *error)
{
    AUTO_RUN_LIST struct run_list runs = {0};
    int result = session_runs(name, &runs, error);

    out->is_session = true;
    for (size_t i = 0; result == 0 && i < runs.count; i++)
        add_run(out, &runs, &runs.ids[i]);
    return result;
}

int step_list_read(const char *run, struct step_list *out, struct error *error)
{
    AUTO_FREE char *path = NULL;
    int result = 0;

    if (!run || text_equal(run, "last"))
        result = step_list_latest(false, &out->name, error);
    else
        out->name = must_copy(run);
    if (result < 0)
        return result;

    const char *session = session_named_by(out->name);
    result = session ? read_session(session, out, error)
                     : store_find(out->name, &path, error) ?: reading_add_log(out, path, error);
    overlaps_find(out);
    return result;
}

void step_list_free(struct step_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        tally_free(&list->steps[i]);
        free(list->steps[i].command);
        free(list->steps[i].overlaps);
    }
    tally_free(&list->rest);
    free(list->steps);
    free(list->name);
    free(list->workspace);
    free(list->home);
}

const struct listed_step *step_list_choose(const struct step_list *list, const char *number,
                                           struct error *error)
{
    const char *sort = list->is_session || strchr(list->name, '/') ? "" : "run ";
    unsigned long long wanted = strtoull(number, NULL, 10);

    if (!*number || number[strspn(number, "0123456789")])
        error_set(error, EINVAL, "a step is a number from 1, not \"%s\"; see \"sysgate steps\"",
                  number);
    else if (wanted >= 1 && wanted <= list->count)
        return &list->steps[wanted - 1];
    else if (list->count > 1)
        error_set(error, ENOENT, "there is no step %s: %s%s has steps 1 to %zu", number, sort,
                  list->name, list->count);
    else
        error_set(error, ENOENT, "there is no step %s: %s%s has %s", number, sort, list->name,
                  list->count ? "only step 1" : "no steps");
    return NULL;
}

int step_locate(const char *run, const char *number, char **holder, uint32_t *in_run,
                struct error *error)
{
    AUTO_STEP_LIST struct step_list list = {0};
    struct stat status;

    if (run && stat(run, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(error, ESPIPE, "--step reads the log twice, so it cannot be a pipe");

    int result = step_list_read(run, &list, error);
    const struct listed_step *step = result < 0 ? NULL : step_list_choose(&list, number, error);
    if (!step)
        return result ?: -ENOENT;
    *holder = must_copy(list.is_session ? step->run.text : list.name);
    *in_run = step->in_run;
    return 0;
}
