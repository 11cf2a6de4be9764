/* What each step changed, from the undo store. */
#include "cli/steps_changes.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"

int steps_open_history(const struct step_list *list, struct history *out, struct error *error)
{
    size_t count = list->is_session ? list->count : list->count && list->steps->is_saved;
    AUTO_FREE struct run_id *runs = must_allocate(count + 1, sizeof *runs);

    for (size_t i = 0; i < count; i++)
        runs[i] = list->steps[i].run;
    return count ? history_open(out, runs, count, list->is_session, error) : 0;
}

static void add_name(const struct step_list *list, const struct change *change,
                     struct buffer *names)
{
    if (change->kind == CHANGE_RENAMED) {
        table_add_path(names, list, change->old_path);
        buffer_add_text(names, " -> ");
    }
    buffer_add_text(names, change->kind == CHANGE_CREATED   ? "+"
                           : change->kind == CHANGE_REMOVED ? "-"
                                                            : "");
    table_add_path(names, list, change_path(change));
    string_list_add(names, change_is_folder(change) ? "/" : "");
}

enum rank {
    RANK_PLAIN,
    RANK_INSIDE, /* a folder that was itself made or removed */
    RANK_FOLDED,
};

/* Few names fit on a line, so those that say most come first. */
static void name_changes(const struct step_list *list, const struct changes *changes,
                         enum rank wanted, struct step_changes *out)
{
    const char *folder = NULL;

    for (const struct change *change = changes->all; change < changes->all + changes->count;
         change++) {
        if (!change->listed)
            continue;

        bool is_inside = folder && path_beneath(change_path(change), folder);
        if (!is_inside && change_is_folder(change) && !(change->old_path && change->path))
            folder = change_path(change);
        if ((change->fold ? RANK_FOLDED : is_inside ? RANK_INSIDE : RANK_PLAIN) == wanted) {
            add_name(list, change, &out->names);
            out->count++;
        }
    }
}

/* A log can be brought from elsewhere, and its store is then not at hand. */
static bool has_store(const struct history *history, const struct listed_step *step)
{
    AUTO_FREE char *folder =
        history->folder && !history->is_session ? path_join(history->folder, step->run.text) : NULL;

    return step->is_saved && (history->is_session || (folder && access(folder, F_OK) == 0));
}

void steps_find_changes(const struct step_list *list, const struct history *history,
                        const struct listed_step *step, bool with_names, struct step_changes *out)
{
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    struct error ignored;

    out->is_known = has_store(history, step);
    out->count = out->is_known ? history_count(history, step->number) : 0;
    if (!with_names || !out->count || history_load(history, step->number, &changes, &ignored) < 0)
        return;
    out->count = 0; /* a live step may have gone on since it was counted */
    for (enum rank rank = RANK_PLAIN; rank <= RANK_FOLDED; rank++)
        name_changes(list, &changes, rank, out);
}
