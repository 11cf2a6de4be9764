/* Finds the git folders that a run changed, and what others have done to them. */
#include "undo/repositories.h"

#include <fcntl.h>
#include <limits.h>

#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "undo/repository_objects.h"
#include "undo/units.h"

static const char binding[] = "a git folder goes back whole or not at all";
static const char *const markers[] = {"HEAD", "objects", "refs"};
static const char *const other_parts[] = {"index",   "logs",     "config",   "packed-refs",
                                          "shallow", "reftable", "worktrees"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && !text_equal(name, names[count - 1]))
        count--;
    return count;
}

#define IS_AMONG(name, names) is_among(name, names, COUNT_OF(names))

const struct slot *repository_slot(const struct item *folder, const char *name)
{
    const struct slot *slot = folder ? folder->slots : NULL;

    while (slot && !text_equal(slot->name, name))
        slot = slot->next;
    return slot;
}

static bool has_marker(const struct item *folder, const char *path, const char *marker)
{
    const struct slot *slot = repository_slot(folder, marker);
    AUTO_FREE char *inner = path ? path_join(path, marker) : NULL;
    struct stat status;

    return (slot && (slot->before || slot->after.mode)) ||
           (inner && reach_stat(inner, &status) == 0);
}

/* As git itself tells one, since a bare repository can have any name. */
static bool is_git_folder(const struct undo_plan *plan, const struct step *step)
{
    const struct item *folder = step->change->item;
    const struct slot *slot = item_is_folder(folder) ? folder->slots : NULL;

    if (slot && text_equal(path_base_name(change_path(step->change)), ".git"))
        return true;
    while (slot && !IS_AMONG(slot->name, markers) && !IS_AMONG(slot->name, other_parts))
        slot = slot->next;

    AUTO_FREE char *path = slot ? plan_path(plan, step, step->position) : NULL;
    for (size_t i = 0; slot && i < COUNT_OF(markers); i++)
        if (!has_marker(folder, path, markers[i]))
            return false;
    return slot;
}

static void add_all_beneath(struct undo_plan *plan, struct unit *unit, struct step *top)
{
    AUTO_FREE struct step **queue = array_grow(NULL, 0, sizeof(struct step *));
    size_t count = 1;

    queue[0] = top;
    unit_add(unit, top);
    for (size_t i = 0; i < count; i++) {
        const struct item *folder = queue[i]->change->item;

        for (const struct slot *slot = folder ? folder->slots : NULL; slot; slot = slot->next) {
            struct step *const steps[] = {plan->slots[slot->id].leaving,
                                          plan->slots[slot->id].arriving};

            for (size_t side = 0; side < COUNT_OF(steps); side++) {
                if (!unit_add(unit, steps[side]))
                    continue;
                queue = array_grow(queue, count, sizeof(struct step *));
                queue[count++] = steps[side];
            }
        }
    }
}

/* A folder comes before what is in it, so a submodule's joins the one that it lies in. */
void repositories_find(struct undo_plan *plan)
{
    for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
        if (!is_git_folder(plan, step))
            continue;
        plan->repositories =
            array_grow(plan->repositories, plan->repository_count, sizeof *plan->repositories);

        struct repository *repository = &plan->repositories[plan->repository_count++];
        *repository = (struct repository){step->change->item, step};
        if (!step->unit)
            add_all_beneath(
                plan, unit_create(plan, must_copy(change_path(step->change)), true, binding), step);
        objects_keep(plan, repository);
    }
}

struct repository_search {
    const char *top;
    int64_t since_us;
    struct map steps; /* by path */
    struct map
        idle; /* for each work tree's HEAD and branch, whether the run left that tree alone */
    char *found;
    bool beside; /* others have written refs that no step bears on */
};

static bool is_the_runs(const struct step *step, const struct state *found)
{
    const struct change *change = step->change;

    return change->listed || state_same_time(found, &change->to->after) ||
           state_same_time(found, &change->item->before);
}

const char *repository_own_name(const char *inner)
{
    const char *rest = text_after(inner, "worktrees/");

    return rest ? strchrnul(rest, '/') + (strchr(rest, '/') != NULL) : inner;
}

/* What an editor fetches by itself, or is committed in a work tree that the run left alone. */
static bool is_beside(const struct repository_search *search, const char *inner)
{
    const bool *idle = map_find(&search->idle, inner, strlen(inner));

    return (idle && *idle) || text_after(inner, "refs/remotes/") ||
           text_after(inner, "refs/prefetch/");
}

static bool undoes(const struct repository_search *search, const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    const struct step *const *step = map_find(&search->steps, path, strlen(path));

    return step && (*step)->change->listed;
}

/* `folder` has the work tree's HEAD. A branch can be checked out in several. */
static void note_work_tree(struct repository_search *search, const char *folder)
{
    bool used = undoes(search, folder, "HEAD") || undoes(search, folder, "index") ||
                undoes(search, folder, "logs/HEAD");
    AUTO_FREE char *head = path_join(folder, "HEAD");
    AUTO_CLOSE int fd = reach_open_path(head, O_RDONLY);
    AUTO_BUFFER struct buffer text = {.limit = PATH_MAX};

    if (fd < 0 || file_read_all(fd, &text) < 0)
        return;

    const char *names[] = {path_beneath(head, search->top),
                           text_after(buffer_text(&text), "ref: ")};
    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
        size_t length = strcspn(names[i], "\n");
        bool *idle = map_find(&search->idle, names[i], length);

        *(bool *)map_add(&search->idle, names[i], length) = !used && (!idle || *idle);
    }
}

static int note_linked_work_tree(const struct sighting *sighting, void *search)
{
    note_work_tree(search, sighting->path);
    return 0;
}

static int find_foreign_ref(const struct sighting *sighting, void *context)
{
    static const char *const tops[] = {"HEAD",      "refs", "packed-refs", "reftable", "shallow",
                                       "worktrees", ""};
    struct repository_search *search = context;
    const char *inner = path_beneath(sighting->path, search->top),
               *own = repository_own_name(inner);
    const char *name = path_base_name(inner);
    AUTO_FREE char *top = must_copy_bytes(own, strcspn(own, "/"));
    AUTO_STATE struct state found = {0};

    /* No ref has a name like these. */
    if (!IS_AMONG(top, tops) || *name == '.' || text_equal(strrchr(name, '.') ?: "", ".lock") ||
        state_read(sighting->folder, name, &found) < 0)
        return 0;
    if (state_is(&found, S_IFDIR) || state_time_us(found.mtime, found.mtime_ns) <= search->since_us)
        return 1;

    const struct step *const *step =
        map_find(&search->steps, sighting->path, strlen(sighting->path));
    if (step && is_the_runs(*step, &found))
        return 0;
    if (is_beside(search, inner)) {
        search->beside = true;
        return 0;
    }
    search->found = must_copy(inner);
    return -ECANCELED;
}

/*
 * A ref that somebody else has written, by its path in the git folder; the caller frees it. One
 * that no step bears on only sets `beside`.
 */
static char *foreign_ref(const struct undo_plan *plan, const struct repository *repository,
                         bool *beside)
{
    AUTO_FREE char *top = plan_path(plan, repository->step, repository->step->position);
    struct repository_search search = {top, changes_entered_us(plan->changes, repository->folder),
                                       .steps.value_size = sizeof(struct step *),
                                       .idle.value_size = sizeof(bool)};

    if (!top || repository->folder->made)
        return NULL;
    for (struct step *step = repository->step->unit->steps; step; step = step->next_in_unit) {
        AUTO_FREE char *path = plan_path(plan, step, step->position);

        if (path)
            *(struct step **)map_add(&search.steps, path, strlen(path)) = step;
    }

    AUTO_FREE char *linked = path_join(top, "worktrees");
    note_work_tree(&search, top);
    reach_walk(linked, note_linked_work_tree, &search);
    reach_walk(top, find_foreign_ref, &search);
    map_free(&search.idle);
    map_free(&search.steps);
    *beside = search.beside;
    return search.found;
}

static bool is_forced(const struct undo_plan *plan, const struct slot *slot)
{
    const struct plan_slot *steps = slot ? &plan->slots[slot->id] : NULL;

    return steps && ((steps->leaving && steps->leaving->forced) ||
                     (steps->arriving && steps->arriving->forced));
}

static bool holds_forced(const struct undo_plan *plan, const struct slot *folder)
{
    for (const struct slot *slot = folder && folder->now ? folder->now->slots : NULL; slot;
         slot = slot->next)
        if (is_forced(plan, slot))
            return true;
    return false;
}

/* These files each stand for many refs or objects, some of which would be the other program's. */
static bool was_repacked(const struct undo_plan *plan, const struct repository *repository)
{
    const struct slot *objects = repository_slot(repository->folder, "objects");
    const struct item *store = objects ? objects->now : NULL;
    const struct slot *info = repository_slot(store, "info");

    return is_forced(plan, repository_slot(repository->folder, "packed-refs")) ||
           holds_forced(plan, repository_slot(repository->folder, "reftable")) ||
           holds_forced(plan, repository_slot(store, "pack")) || holds_forced(plan, info) ||
           holds_forced(plan, repository_slot(info ? info->now : NULL, "commit-graphs"));
}

/* Without its list of the commits at which history is cut off, a newer ref would lack parents. */
static bool changes_depth(const struct undo_plan *plan, const struct repository *repository)
{
    const struct slot *slot = repository_slot(repository->folder, "shallow");
    const struct plan_slot *steps = slot ? &plan->slots[slot->id] : NULL;
    const struct step *step = steps ? steps->arriving ?: steps->leaving : NULL;

    return step && step_is_notable(step);
}

static char *find_hindrance(const struct undo_plan *plan, const struct repository *repository)
{
    bool beside = false;
    AUTO_FREE char *ref = foreign_ref(plan, repository, &beside);
    bool shared = ref || beside || unit_has_forced_step(repository->step->unit);

    if (ref && !plan->force)
        return must_format("another program has written %s in it since the run began", ref);
    if (was_repacked(plan, repository))
        return must_copy("another program has repacked it, so only git can take it back");
    if (shared && changes_depth(plan, repository))
        return must_copy("the run changed its depth and another program has used it since, so only "
                         "git can take it back");
    return objects_find_missing(plan, repository);
}

void repositories_judge(struct undo_plan *plan)
{
    for (size_t i = 0; i < plan->repository_count; i++) {
        const struct repository *repository = &plan->repositories[i];
        struct unit *unit = repository->step->unit;
        char *hindrance =
            !unit->held && unit_has_work(unit) ? find_hindrance(plan, repository) : NULL;

        if (hindrance)
            unit_hold(unit, hindrance);
    }
}
