/* Follows a run's files through the stores of the runs that came after it. */
#include "undo/remnants.h"

#include <fcntl.h>

#include "audit/store.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "supervisor/resolve/name.h"
#include "undo/store/history.h"

enum {
    MOST_KEPT = 1 << 30
};

struct pursuit {
    struct remnant **open; /* that are not where the run left them, as it left them */
    size_t count;
    size_t kept; /* bytes of content */
    int64_t ended_us;
};

static struct state content_state(const struct state *state)
{
    return (struct state){.mode = state->mode,
                          .size = state->size,
                          .mtime = state->mtime,
                          .mtime_ns = state->mtime_ns};
}

/* Not by inode, since an undo brings a file back under a new one. */
static bool has_same_content(const struct state *a, const struct state *b)
{
    return state_same_type(a, b) && a->size == b->size && state_same_time(a, b);
}

int remnant_open(const struct remnant *remnant)
{
    AUTO_STATE struct state found = {0};

    if (!remnant->path || state_read_path(remnant->path, &found) < 0 ||
        !has_same_content(&found, &remnant->state))
        return -ESTALE;
    return reach_open_path(remnant->path, O_RDONLY);
}

/* The change that took what was at the path, or at the nearest folder above it; or NULL. */
static const struct change *nearest(const struct map *by_old_path, const char *path)
{
    for (const char *end = strchr(path, '\0'); end && end > path;
         end = memrchr(path, '/', (size_t)(end - path))) {
        const struct change *const *change = map_find(by_old_path, path, (size_t)(end - path));

        if (change)
            return *change;
    }
    return NULL;
}

static void take_content(struct pursuit *pursuit, struct remnant *remnant,
                         const struct changes *later, const struct change *change)
{
    if (!has_same_content(&change->item->before, &remnant->state))
        return;
    if (!item_is_saved(change->item)) {
        if (change->to && !change->loss)
            remnant->state = content_state(&change->to->after);
        return;
    }

    AUTO_CLOSE int fd = journal_open_content(&later->journal, change->item);
    remnant->saved =
        fd >= 0 && pursuit->kept < MOST_KEPT && file_read_all(fd, &remnant->content) == 0;
    if (!remnant->saved)
        buffer_free(&remnant->content);
    pursuit->kept += remnant->content.length;
}

static void note_moved(struct remnant *folder, const char *top, const char *path, mode_t mode)
{
    const char *name = path && top ? path_beneath(path, top) : NULL;

    if (name && *name && !map_find(&folder->moved, name, strlen(name) + 1))
        *(mode_t *)map_add(&folder->moved, name, strlen(name) + 1) = mode;
}

/* The first that is heard of a name says whether the run left anything there. */
static void note_traffic(const struct pursuit *pursuit, struct remnant *folder,
                         const struct changes *later, const char *new_path)
{
    const struct change *end = later->all + later->count;

    for (const struct change *change = later->all; change < end; change++)
        if (change->from && change->item->before.born_us <= pursuit->ended_us &&
            !item_is_folder(change->item))
            note_moved(folder, folder->path, change->old_path, (mode_t)change->item->before.mode);
    for (const struct change *change = later->all; change < end; change++)
        if (change->kind != CHANGE_CHANGED)
            note_moved(folder, new_path, change->path, 0);
}

static void follow(struct pursuit *pursuit, struct remnant *remnant, const struct changes *later,
                   const struct map *by_old_path)
{
    const struct change *change = nearest(by_old_path, remnant->path);
    const char *rest = change ? path_beneath(remnant->path, change->old_path) : "";
    const char *top = change ? change->path : remnant->path;
    char *path = !top ? NULL : *rest ? path_join(top, rest) : must_copy(top);

    if (state_is(&remnant->state, S_IFDIR))
        note_traffic(pursuit, remnant, later, path);
    else if (change && !*rest)
        take_content(pursuit, remnant, later, change);
    free(remnant->path);
    remnant->path = path;
}

static void follow_part(struct pursuit *pursuit, const char *run_folder, off_t offset)
{
    AUTO_CHANGES struct changes later = CHANGES_EMPTY;
    struct map by_old_path = {.value_size = sizeof(struct change *)};
    struct error ignored;
    size_t left = 0;

    if (changes_load_part(run_folder, offset, false, &later, &ignored) < 0)
        return;
    for (const struct change *change = later.all; change < later.all + later.count; change++)
        if (change->old_path)
            *(const struct change **)map_add(&by_old_path, change->old_path,
                                             strlen(change->old_path)) = change;
    for (size_t i = 0; i < pursuit->count; i++) {
        struct remnant *remnant = pursuit->open[i];

        follow(pursuit, remnant, &later, &by_old_path);
        if (remnant->path && !remnant->saved)
            pursuit->open[left++] = remnant;
    }
    pursuit->count = left;
    map_free(&by_old_path);
}

static int compare_ends(const void *first, const void *second)
{
    const struct journal_part *a = first, *b = second;
    int64_t a_end = a->ended_us ?: INT64_MAX, b_end = b->ended_us ?: INT64_MAX;

    return (a_end > b_end) - (a_end < b_end);
}

/* A run that began earlier may still have ended later, and its journal's time shows that. */
static size_t keep_later_runs(struct run_list *list, const struct journal *own, int64_t ended_us)
{
    struct stat first = {0}, other;
    size_t kept = 0;
    bool is_past = false;

    fstat(own->fd, &first);
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *journal =
            must_format("%s/%s/" UNDO_FOLDER "/" JOURNAL_NAME, list->folder, list->ids[i].text);

        if (stat(journal, &other) < 0)
            continue;

        bool is_own = same_file(&first, &other);
        if (is_own
                ? own->ledger.merged
                : is_past || state_time_us(other.st_mtim.tv_sec, other.st_mtim.tv_nsec) > ended_us)
            list->ids[kept++] = list->ids[i];
        is_past |= is_own;
    }
    return kept;
}

/* An undo can come between two parts of a run, so it is the parts that are put in order. */
static void pursue(struct pursuit *pursuit, const struct journal *own)
{
    AUTO_RUN_LIST struct run_list list = {0};
    AUTO_HISTORY struct history later = {0};
    struct error ignored;

    if (store_list(&list, &ignored) < 0)
        return;
    history_open(&later, list.ids, keep_later_runs(&list, own, pursuit->ended_us), true, &ignored);
    if (later.part_count)
        qsort(later.parts, later.part_count, sizeof *later.parts, compare_ends);
    for (size_t i = 0; i < later.part_count && pursuit->count; i++) {
        const struct journal_part *part = &later.parts[i];
        AUTO_FREE char *folder = path_join(list.folder, part->run.text);

        if (!part->ended_us || part->ended_us > pursuit->ended_us)
            follow_part(pursuit, folder, part->offset);
    }
}

void remnants_find(struct remnants *out, const struct changes *changes, size_t largest,
                   bool (*is_wanted)(const struct change *change, const void *context),
                   const void *context)
{
    AUTO_FREE struct remnant **open = must_allocate(changes->count + 1, sizeof(struct remnant *));
    struct pursuit pursuit = {open, .ended_us = changes->journal.ledger.ended_us};

    *out = (struct remnants){must_allocate(changes->count + 1, sizeof *out->all), changes->count};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->all[i];
        struct remnant *remnant = &out->all[i];

        if (!change->to || !is_wanted(change, context))
            continue;
        *remnant = (struct remnant){must_copy(change->path), content_state(&change->to->after),
                                    .content.limit = largest, .moved.value_size = sizeof(mode_t)};

        AUTO_CLOSE int fd = state_is(&remnant->state, S_IFREG) ? remnant_open(remnant) : -1;
        if (change_is_folder(change) || fd == -ESTALE)
            open[pursuit.count++] = remnant;
    }
    /* Until a run is sealed, its files are taken as they are. */
    if (pursuit.count && pursuit.ended_us)
        pursue(&pursuit, &changes->journal);
}

void remnants_free(struct remnants *remnants)
{
    for (size_t i = 0; i < remnants->count; i++) {
        free(remnants->all[i].path);
        buffer_free(&remnants->all[i].content);
        map_free(&remnants->all[i].moved);
    }
    free(remnants->all);
}
