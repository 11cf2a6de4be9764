/* The repositories that the run has cloned. */
#include "supervisor/guarded/clones.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/guarded/folder_marks.h"
#include "supervisor/guarded/git_layout.h"

enum {
    MOST_CLONES = 10000 /* past this, more is guarded */
};

static bool free_text(void *value, void *context)
{
    (void)context;
    free(*(char **)value);
    return false;
}

void clones_free(struct clones *clones)
{
    map_sweep(&clones->begun, free_text, NULL);
    map_free(&clones->begun);
    map_free(&clones->tops);
}

bool clones_hold(const struct clones *clones, const char *path)
{
    for (const char *slash = path; clones->tops.count && (slash = strchr(slash + 1, '/'));)
        if (map_find(&clones->tops, path, (size_t)(slash - path)))
            return true;
    return false;
}

/* A clone that has become the workspace is the user's own. */
static bool was_cloned(const struct clones *clones, const char *folder)
{
    return folder_is_marked_above(MARK_CLONE, folder, clones->workspace);
}

static bool was_cleared(const struct clones *clones, const char *folder)
{
    return path_depth(folder) > DEEPEST_MARK || folder_is_marked(MARK_EMPTIED, folder) ||
           folder_is_marked_above(MARK_MOVED, folder, clones->workspace);
}

static bool carries_clone(const struct clones *clones, const char *folder)
{
    return was_cloned(clones, folder) || folder_is_marked(MARK_ABOVE_CLONE, folder);
}

bool clones_would_replace(const struct clones *clones, const struct relocation *move)
{
    return carries_clone(clones, move->from) && was_cleared(clones, move->to);
}

static void mark_clone(const struct clones *clones, const char *top)
{
    AUTO_FREE char *above = must_copy(top);

    folder_mark_add(MARK_CLONE, top);
    for (char *slash; (slash = strrchr(above, '/')) > above;) {
        *slash = '\0';
        if (path_beneath(clones->workspace, above))
            break;
        folder_mark_add(MARK_ABOVE_CLONE, above);
    }
}

static bool has_room_for_clone(const struct clones *clones, const char *top)
{
    const char *workspace = path_beneath(clones->workspace, top);

    return clones->tops.count + clones->begun.count < MOST_CLONES && !(workspace && *workspace) &&
           !was_cleared(clones, top);
}

void clones_note_start(struct clones *clones, const char *top, pid_t pid)
{
    if (!folder_has_only(top, "") || !has_room_for_clone(clones, top))
        return;

    char **begun = map_add(&clones->begun, &pid, sizeof pid);
    free(*begun);
    *begun = must_copy(top);
}

char *clones_note_remote(struct clones *clones, pid_t pid)
{
    char **begun = map_find(&clones->begun, &pid, sizeof pid), *top = begun ? *begun : NULL;

    if (top) {
        mark_clone(clones, top);
        map_add(&clones->tops, top, strlen(top));
        map_remove(&clones->begun, &pid, sizeof pid);
    }
    return top;
}

void clones_note_removal(const struct clones *clones, const char *folder)
{
    if (path_depth(folder) <= DEEPEST_MARK && !was_cloned(clones, folder))
        folder_mark_add(MARK_EMPTIED, folder);
}

void clones_note_move(struct clones *clones, const struct relocation *move, bool stays_exempt)
{
    if (carries_clone(clones, move->from) && !was_cleared(clones, move->to))
        mark_clone(clones, move->to);
    if (!was_cloned(clones, move->from))
        folder_mark_add(MARK_MOVED, move->from);
    if (!map_find(&clones->tops, move->from, strlen(move->from)))
        return;
    map_remove(&clones->tops, move->from, strlen(move->from));
    if (stays_exempt && has_room_for_clone(clones, move->to))
        map_add(&clones->tops, move->to, strlen(move->to));
}
