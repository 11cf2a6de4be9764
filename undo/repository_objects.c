/* Keeps a repository's objects, and checks that those which it would go back to are there. */
#include "undo/repository_objects.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "undo/units.h"

enum {
    MOST_STORES = 16 /* a repository's own objects folder, and those that it borrows from */
};

static bool is_hex(const char *name, size_t least, size_t most)
{
    size_t digits = strspn(name, "0123456789abcdef");

    return !name[digits] && digits >= least && digits <= most;
}

static bool has_suffix(const char *name, const char *suffix)
{
    return text_equal(strrchr(name, '.') ?: "", suffix);
}

/* Junk under an object's name would fail "git fsck" if it stayed. */
static bool is_object(const struct undo_plan *plan, const struct step *step)
{
    const char *name = step->change->to->name;
    AUTO_FREE char *path = plan_path(plan, step, step->position);
    AUTO_CLOSE int fd = path ? reach_open_path(path, O_RDONLY) : -1;
    unsigned char start[4] = {0};

    if (pread(fd, start, sizeof start, 0) < 0)
        return false;
    if (!text_after(name, "pack-") && !text_after(name, "loose-"))
        return is_hex(name, 38, 62) && (start[0] & 0x8f) == 8 &&
               (start[0] << 8 | start[1]) % 31 == 0;
    return !has_suffix(name, ".pack") || memcmp(start, "PACK", sizeof start) == 0;
}

static struct step *creation_at(const struct undo_plan *plan, const struct slot *slot)
{
    struct step *step = plan->slots[slot->id].arriving;

    return step && step->change->kind == CHANGE_CREATED && step->position != NOWHERE ? step : NULL;
}

/* Its folder's time cannot go back either. */
static void keep(const struct undo_plan *plan, struct step *step)
{
    step->outlook = STEP_DONE;
    step->forced = false;
    plan->items[step->change->to->folder->id]->disturbed = false;
}

static void keep_in(struct undo_plan *plan, const struct slot *folder)
{
    struct step *step = creation_at(plan, folder);

    if (step && change_is_folder(step->change))
        keep(plan, step);
    for (const struct slot *slot = folder->now ? folder->now->slots : NULL; slot;
         slot = slot->next) {
        if ((step = creation_at(plan, slot)) && is_object(plan, step)) {
            keep(plan, step);
            step->kept = true;
        }
    }
}

/* The step for the objects folder that was there before the run; NULL if there was none. */
static const struct step *old_store(const struct undo_plan *plan,
                                    const struct repository *repository)
{
    const struct slot *slot = repository_slot(repository->folder, "objects");

    return slot && item_is_folder(slot->before) ? plan->slots[slot->id].leaving : NULL;
}

void objects_keep(struct undo_plan *plan, const struct repository *repository)
{
    const struct step *store = old_store(plan, repository);

    for (const struct slot *slot = store ? store->change->item->slots : NULL; slot;
         slot = slot->next)
        if (is_hex(slot->name, 2, 2) || text_equal(slot->name, "pack"))
            keep_in(plan, slot);
}

/* Where the objects will be once the undo is done. */
struct stores {
    const struct undo_plan *plan;
    struct map returning; /* from a path in the objects folder to the step that brings it back */
    char *folders[MOST_STORES];
    size_t count;
    struct buffer packs; /* a field for each */
};

static void stores_free(struct stores *stores)
{
    while (stores->count)
        free(stores->folders[--stores->count]);
    map_free(&stores->returning);
    buffer_free(&stores->packs);
}

static int open_old(const struct undo_plan *plan, const struct step *step)
{
    AUTO_FREE char *path = plan_path(plan, step, step->position);

    if (item_is_saved(step->change->item))
        return journal_open_content(&plan->changes->journal, step->change->item);
    return path ? reach_open_path(path, O_RDONLY) : -ENOENT;
}

static int open_object(const char *name, void *context)
{
    const struct stores *stores = context;
    const struct step *const *step = map_find(&stores->returning, name, strlen(name));

    if (step)
        return open_old(stores->plan, *step);
    for (size_t i = 0; i < stores->count && !strstr(name, ".."); i++) {
        AUTO_FREE char *path = path_join(stores->folders[i], name);
        AUTO_FREE char *real = realpath(path, NULL);
        int fd = real ? reach_open_path(real, O_RDONLY) : -ENOENT;

        if (fd >= 0)
            return fd;
    }
    return -ENOENT;
}

static void add_pack(struct stores *stores, const char *name)
{
    if (has_suffix(name, ".idx"))
        message_add(&stores->packs, name, strlen(name) - strlen(".idx"));
}

static int add_listed_pack(const struct sighting *sighting, void *stores)
{
    add_pack(stores, path_base_name(sighting->path));
    return 0;
}

static void add_store(struct stores *stores, const char *base, const char *path)
{
    AUTO_FREE char *whole = *path == '/' ? must_copy(path) : path_join(base, path);
    char *real = stores->count < MOST_STORES ? realpath(whole, NULL) : NULL;

    if (real)
        stores->folders[stores->count++] = real;
}

static void find_stores(struct stores *stores, const char *git_folder)
{
    add_store(stores, git_folder, "objects");
    for (size_t i = 0; i < stores->count; i++) {
        AUTO_FREE char *packs = path_join(stores->folders[i], "pack");
        AUTO_FREE char *list = path_join(stores->folders[i], "info/alternates");
        AUTO_CLOSE int fd = reach_open_path(list, O_RDONLY);
        AUTO_BUFFER struct buffer lines = {.limit = 64 << 10};

        reach_walk(packs, add_listed_pack, stores);
        if (fd >= 0)
            file_read_all(fd, &lines);
        for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
            if (*line && *line != '#')
                add_store(stores, stores->folders[i], line);
    }
}

/* The step's old path within the git folder, if it brings a file back there; else NULL. */
static const char *returning_path(const struct repository *repository, const struct step *step)
{
    const struct change *change = step->change;

    return step->outlook == STEP_DUE && change->from && state_is(&change->item->before, S_IFREG)
               ? path_beneath(change->old_path, repository->step->change->old_path)
               : NULL;
}

static void find_returning(struct stores *stores, const struct repository *repository)
{
    for (struct step *step = repository->step->unit->steps; step; step = step->next_in_unit) {
        const char *name = text_after(returning_path(repository, step) ?: "", "objects/");

        if (!name)
            continue;
        *(struct step **)map_add(&stores->returning, name, strlen(name)) = step;
        add_pack(stores, path_base_name(name));
    }
}

/* Takes `fd`. */
static void add_content(struct buffer *out, int fd)
{
    AUTO_CLOSE int file = fd;

    if (file >= 0)
        file_read_all(file, out);
}

struct versions {
    struct buffer old, present;
};

static void versions_free(struct versions *versions)
{
    buffer_free(&versions->old);
    buffer_free(&versions->present);
}

static void add_versions(struct versions *versions, const struct undo_plan *plan,
                         const struct step *step)
{
    AUTO_FREE char *path = plan_path(plan, step, step->position);

    add_content(&versions->old, open_old(plan, step));
    add_content(&versions->present, path ? reach_open_path(path, O_RDONLY) : -ENOENT);
}

static char *ask(struct stores *stores, const struct versions *versions)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_BUFFER struct buffer reply = {.limit = 256};
    struct field id;

    if (!versions->old.length)
        return NULL;
    message_add_text(&job, JOB_MISSING);
    message_add(&job, buffer_text(&versions->old), versions->old.length);
    message_add(&job, buffer_text(&versions->present), versions->present.length);
    buffer_add(&job, buffer_text(&stores->packs), stores->packs.length);

    int result = job.overflowed || versions->old.overflowed
                     ? -EFBIG
                     : reader_request(&job, open_object, stores, &reply);
    if (result < 0 && !stores->plan->force)
        return must_format("its objects could not be checked: %s", strerror(-result));
    return message_next(&reply, &(size_t){0}, &id)
               ? must_format("it would go back to the object %.12s, which has been pruned", id.data)
               : NULL;
}

static bool lists_ids(const char *name)
{
    return text_equal(name, "HEAD") || text_equal(name, "packed-refs") ||
           text_after(name, "refs/") || text_after(name, "logs/");
}

char *objects_find_missing(const struct undo_plan *plan, const struct repository *repository)
{
    const struct step *store = old_store(plan, repository);
    AUTO_FREE char *folder = plan_path(plan, repository->step, repository->step->position);
    CLEANUP(stores_free)
    struct stores stores = {plan, .returning.value_size = sizeof(struct step *),
                            .packs = MESSAGE_EMPTY};
    CLEANUP(versions_free) struct versions refs = {MESSAGE_EMPTY, MESSAGE_EMPTY};
    char *missing = NULL;

    /* A repository that comes back with all its objects is as sound as it ever was. */
    if (!folder || !repository->step->change->from ||
        (store && store->change->kind != CHANGE_CHANGED))
        return NULL;
    find_stores(&stores, folder);
    find_returning(&stores, repository);
    for (const struct step *step = repository->step->unit->steps; step && !missing;
         step = step->next_in_unit) {
        const char *name = repository_own_name(returning_path(repository, step) ?: "");
        CLEANUP(versions_free) struct versions index = {MESSAGE_EMPTY, MESSAGE_EMPTY};

        if (text_equal(name, "index")) {
            add_versions(&index, plan, step);
            missing = ask(&stores, &index);
        } else if (lists_ids(name)) {
            add_versions(&refs, plan, step);
            buffer_add_byte(&refs.old, '\n');
            buffer_add_byte(&refs.present, '\n');
        }
    }
    return missing ?: ask(&stores, &refs);
}
