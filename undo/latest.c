/* Finds the current project's latest run that changed or held something. */
#include "undo/latest.h"

#include <limits.h>

#include "audit/overview.h"
#include "base/memory.h"
#include "base/project.h"
#include "base/reach.h"
#include "base/text.h"
#include "undo/store/history.h"
#include "undo/undo.h"

/* A run can remove the very folder that its user stands in. */
static char *current_folder(void)
{
    static const char gone[] = " (deleted)";
    char *folder = getcwd(NULL, 0), path[PATH_MAX];
    ssize_t length = folder ? 0 : readlink("/proc/self/cwd", path, sizeof path);

    return length < (ssize_t)sizeof gone ? folder
                                         : must_copy_bytes(path, (size_t)length - strlen(gone));
}

/* The log says it soonest, but can be lost, and can have a part of the path masked. */
static char *workspace_of(const char *folder, const struct overview *run)
{
    AUTO_BUFFER struct buffer logged = {0};
    CLEANUP(journal_close) struct journal journal;
    struct error ignored;

    journal_init(&journal);
    if (!entry_bytes(&run->start, "workspace", &logged) || access(buffer_text(&logged), F_OK) < 0)
        journal_open(&journal, folder, false, &ignored);
    if (journal.ledger.workspace)
        return must_copy(journal.ledger.workspace);
    return logged.length ? buffer_take(&logged) : NULL;
}

static int refuse_entry(const struct sighting *sighting, void *context)
{
    (void)sighting, (void)context;
    return -ENOTEMPTY;
}

static bool holds_something(const char *folder)
{
    AUTO_FREE char *held = path_join(folder, HELD_FOLDER);
    AUTO_FREE char *real = realpath(held, NULL);

    return real && reach_walk(real, refuse_entry, NULL) == -ENOTEMPTY;
}

/* To pass over a run whose changes are not known would undo an earlier one beneath them. */
static bool may_have_changed(const char *folder, const struct overview *run)
{
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    struct error ignored;

    if (span_equal(entry_get(&run->start, "undo"), "false") ||
        changes_load(folder, false, &changes, &ignored) < 0 || changes.journal.ledger.stopped)
        return true;
    for (size_t i = 0; i < changes.count; i++)
        if (changes.all[i].listed)
            return true;
    return false;
}

enum run_relevance {
    ELSEWHERE,
    IDLE,
    WANTED,
};

static enum run_relevance standing_of(const struct run_list *list, const struct run_id *id,
                                      const char *project)
{
    AUTO_FREE char *folder = path_join(list->folder, id->text);
    AUTO_OVERVIEW struct overview run = {0};

    overview_read(list, id, &run);

    AUTO_FREE char *workspace = workspace_of(folder, &run);
    AUTO_FREE char *own = workspace ? project_of(workspace) : NULL;
    if (!own || !text_equal(own, project))
        return ELSEWHERE;
    return holds_something(folder) || may_have_changed(folder, &run) ? WANTED : IDLE;
}

/* A run that was rewound while it went on, and has changed more since, is later than its undo. */
static void pass_over_overtaken(struct run_id *id)
{
    AUTO_HISTORY struct history undo = {0};
    AUTO_HISTORY struct history run = {0};
    AUTO_FREE char *session = NULL;
    struct run_id root = *id;
    struct error ignored;

    if (!undo_find_root(&root, &session) || session ||
        history_open(&undo, id, 1, false, &ignored) < 0 || !undo.part_count ||
        !undo.parts->ended_us || history_open(&run, &root, 1, false, &ignored) < 0)
        return;
    for (size_t i = 0; i < run.step_count; i++)
        if (run.steps[i].part_count && run.steps[i].began_us > undo.parts->ended_us)
            *id = root;
}

int latest_run(const struct run_list *list, struct run_id *out, struct error *error)
{
    AUTO_FREE char *here = current_folder();
    const struct run_id *idle = NULL;

    if (!list->count)
        return error_set(error, ENOENT, "there are no runs in %s yet", list->folder);
    if (!here)
        return error_set(error, ENOENT, "the current directory is gone, so name the run");

    AUTO_FREE char *project = project_of(here);
    for (const struct run_id *id = list->ids + list->count; id-- > list->ids;) {
        enum run_relevance standing = standing_of(list, id, project);

        if (standing == WANTED) {
            *out = *id;
            undo_pass_over_partial(out);
            pass_over_overtaken(out);
            return 0;
        }
        if (standing == IDLE && !idle)
            idle = id;
    }
    if (!idle)
        return error_set(error, ENOENT,
                         "there are no runs in the project %s; \"sysgate runs\" lists those "
                         "elsewhere, which you can name by id",
                         project);
    *out = *idle;
    return 0;
}
