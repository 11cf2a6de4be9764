/* Finds the files of which a run's folder has the only copy. */
#include "undo/only_copies.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/reach.h"
#include "undo/store/changes.h"

static bool is_only_copy(const struct changes *changes, const struct change *change)
{
    AUTO_STATE struct state found = {0};
    const struct item *item = change->item;

    if (change->kind != CHANGE_REMOVED || !item_is_saved(item) || !item->before.size ||
        faccessat(changes->journal.folder, journal_content_name(item).text, F_OK, 0) < 0)
        return false;
    return state_read_path(change->old_path, &found) < 0 ||
           !state_same_shape(&found, &item->before) || !state_same_time(&found, &item->before);
}

void only_copies_find(const char *run_folder, struct only_copies *out)
{
    AUTO_CHANGES struct changes changes = CHANGES_EMPTY;
    AUTO_FREE char *held = path_join(run_folder, "held");
    struct error ignored;

    out->holds_changes = !folder_is_empty(held);
    changes_load(run_folder, false, &changes, &ignored);
    for (size_t i = 0; i < changes.count; i++)
        if (is_only_copy(&changes, &changes.all[i]) && ++out->count <= MOST_ONLY_COPIES)
            out->paths[out->count - 1] = must_copy(changes.all[i].old_path);
}

void only_copies_free(struct only_copies *copies)
{
    for (char **path = copies->paths; *path; path++)
        free(*path);
}
