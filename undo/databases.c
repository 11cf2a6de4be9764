/* Keeps a database in step with the files beside it that hold its latest changes. */
#include "undo/databases.h"

#include <fcntl.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/text.h"
#include "undo/store/database_name.h"
#include "undo/units.h"

static const char binding[] = "a database goes back with its journal or not at all";

static char *key_of(const struct slot *slot)
{
    return must_format("%ld/%.*s", (long)slot->folder->id, (int)database_name_length(slot->name),
                       slot->name);
}

static const char *suffix_of(const struct step *step)
{
    const char *path = change_path(step->change);

    return path + database_name_length(path);
}

/* Only `founding` makes a unit, so that files with no journal need none. */
static void join(struct undo_plan *plan, struct map *units, struct step *step,
                 const struct slot *slot, bool founding)
{
    if (!slot || change_is_folder(step->change) ||
        (founding && !slot->name[database_name_length(slot->name)]))
        return;

    AUTO_FREE char *key = key_of(slot);
    struct step **first =
        founding ? map_add(units, key, strlen(key)) : map_find(units, key, strlen(key));
    if (!first)
        return;
    if (!*first)
        *first = step;
    if (!(*first)->unit) {
        const char *path = change_path(step->change);

        unit_add(
            unit_create(plan, must_copy_bytes(path, database_name_length(path)), false, binding),
            *first);
    }
    unit_add((*first)->unit, step);
}

void databases_find(struct undo_plan *plan)
{
    struct map units = {.value_size = sizeof(struct step *)};

    for (int founding = 1; founding >= 0 && (founding || units.count); founding--) {
        for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++) {
            join(plan, &units, step, step->change->from, founding);
            join(plan, &units, step, step->change->to, founding);
        }
    }
    map_free(&units);
}

static bool has_sqlite_header(int fd)
{
    static const char header[] = "SQLite format 3";
    AUTO_CLOSE int file = fd;
    char start[sizeof header];

    return pread(file, start, sizeof start, 0) == sizeof start &&
           memcmp(start, header, sizeof header) == 0;
}

static bool is_sqlite(const struct undo_plan *plan, const struct step *step, const char *path)
{
    const struct item *item = step->change->item;

    return has_sqlite_header(reach_open_path(path, O_RDONLY)) ||
           (item && item_is_saved(item) &&
            has_sqlite_header(journal_open_content(&plan->changes->journal, item)));
}

static struct unit *unit_of(struct undo_plan *plan, struct step *step)
{
    if (!step->unit)
        unit_add(unit_create(plan, must_copy(change_path(step->change)), false, binding), step);
    return step->unit;
}

static bool has_step_at(const struct undo_plan *plan, const struct unit *unit, const char *path)
{
    for (const struct step *step = unit ? unit->steps : NULL; step; step = step->next_in_unit) {
        AUTO_FREE char *own = plan_path(plan, step, step->position);

        if (own && text_equal(own, path))
            return true;
    }
    return false;
}

/* A part that the run never used, and that has been written since it began. The caller frees it. */
static char *find_foreign_part(const struct undo_plan *plan, const struct step *step,
                               const struct slot *slot, const char *database)
{
    AUTO_REACH struct reach reach = REACH_EMPTY;

    if (reach_parent(&reach, database, S_IXUSR) < 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(database_suffixes); i++) {
        bool is_main = text_equal(database_suffixes[i], SHARED_MEMORY);
        AUTO_FREE char *path = must_format("%s%s", database, is_main ? "" : database_suffixes[i]);
        struct stat status;

        if ((!is_main || *suffix_of(step)) &&
            fstatat(reach.fd, path_base_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_size &&
            state_time_us(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) >
                changes_entered_us(plan->changes, slot->folder) &&
            !has_step_at(plan, step->unit, path))
            return take_pointer(&path);
    }
    return NULL;
}

/* No force gets past these for SQLite, which would be left with a damaged database. */
static void judge_file(struct undo_plan *plan, struct step *step)
{
    const struct change *change = step->change;
    const struct slot *slot = step->position == AT_END ? change->to : change->from;
    AUTO_FREE char *database = slot ? plan_slot_path(plan, slot) : NULL;

    if (!database)
        return;
    database[database_name_length(database)] = '\0';

    AUTO_FREE char *part = find_foreign_part(plan, step, slot, database);
    bool torn = change->item && change->item->torn;
    if ((!part && !step->holder && !torn) || (plan->force && !is_sqlite(plan, step, database)))
        return;
    if (part)
        unit_hold(unit_of(plan, step),
                  must_format("another program has written %s, which belongs with it",
                              path_base_name(part)));
    else if (step->holder)
        unit_hold(unit_of(plan, step),
                  must_format("%s, and a database must be closed to go back", step->holder));
    else
        unit_hold(unit_of(plan, step),
                  must_copy("it was saved while another program was writing it"));
}

/* A part that the run only opened is no change, but the others are of no use beside a newer one. */
static void draw_in_stale_parts(const struct undo_plan *plan, struct unit *unit)
{
    bool changed = false;

    for (const struct step *step = unit->steps; step; step = step->next_in_unit)
        changed |= step->change->listed && !text_equal(suffix_of(step), SHARED_MEMORY);
    for (struct step *step = unit->steps; step; step = step->next_in_unit) {
        const struct change *change = step->change;

        if (text_equal(suffix_of(step), SHARED_MEMORY) && step->reason) {
            step->outlook = STEP_DONE;
            step->forced = false;
        } else if (changed && !change->listed && step->reason) {
            step->drawn_in = true;
            step->forced = plan->force && item_is_saved(change->item);
            step->outlook = step->forced ? STEP_DUE : STEP_CONFLICT;
        }
    }
}

void databases_judge(struct undo_plan *plan)
{
    for (struct unit *unit = plan->units; unit; unit = unit->next)
        if (!unit->is_folder)
            draw_in_stale_parts(plan, unit);
    for (struct step *step = plan->steps; step < plan->steps + plan->changes->count; step++)
        if (step->outlook == STEP_DUE && step_is_notable(step) &&
            state_is(change_state(step->change), S_IFREG) &&
            !text_equal(suffix_of(step), SHARED_MEMORY))
            judge_file(plan, step);
}
