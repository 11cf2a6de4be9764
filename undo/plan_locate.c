/* Finds where each of a run's files is now. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/reach.h"
#include "supervisor/resolve/resolved_path.h"
#include "undo/plan.h"

struct aside_name {
    char text[40];
};

/* The same each time, so that an undo finds what an interrupted one set aside. */
static struct aside_name aside_name(const struct slot *slot)
{
    struct aside_name name;

    snprintf(name.text, sizeof name.text, ".sysgate-undo-%" PRId64, slot->id);
    return name;
}

static char *path_in(const struct undo_plan *plan, const struct item *folder, const char *name)
{
    const struct item *root = plan->changes->journal.ledger.items[0];
    char text[2 * LONGEST_PATH];
    size_t start = sizeof text;
    struct aside_name aside;

    for (size_t length; (length = strlen(name)) < start;) {
        start -= length;
        memcpy(text + start, name, length);
        text[--start] = '/';
        if (folder == root)
            return must_copy_bytes(text + start, sizeof text - start);

        const struct step *step = plan->items[folder->id];
        if (!step || step->position == NOWHERE)
            break;

        const struct slot *slot = step->position == AT_HOME ? step->change->from : step->change->to;
        aside = aside_name(slot);
        name = step->position == SET_ASIDE ? aside.text : slot->name;
        folder = slot->folder;
    }
    return NULL;
}

char *plan_slot_path(const struct undo_plan *plan, const struct slot *slot)
{
    return path_in(plan, slot->folder, slot->name);
}

char *plan_path(const struct undo_plan *plan, const struct step *step, enum position position)
{
    const struct slot *slot = position == AT_HOME ? step->change->from : step->change->to;

    if (position == NOWHERE)
        return NULL;
    return path_in(plan, slot->folder, position == SET_ASIDE ? aside_name(slot).text : slot->name);
}

static bool is_the_moved(const struct step *step, const struct state *found)
{
    return step && step->change->kind == CHANGE_RENAMED &&
           state_same_file(found, &step->change->to->after);
}

/* Whose is what stands at a slot? Only what was renamed is known by inode; the rest, by its name.
 */
static struct step *owner_of(const struct plan_slot *slot, const struct state *found,
                             enum position *position)
{
    struct step *leaving = slot->leaving, *arriving = slot->arriving;
    bool as_left = arriving && state_same_type(found, &arriving->change->to->after);

    *position = AT_HOME;
    if (leaving == arriving || is_the_moved(leaving, found))
        return leaving;

    bool came_back = leaving && (leaving->change->kind == CHANGE_REMOVED || leaving->guess_home) &&
                     state_same_type(found, &leaving->change->item->before);
    *position = AT_END;
    if (is_the_moved(arriving, found) ||
        (as_left && (arriving->change->kind == CHANGE_CREATED
                         ? !came_back || state_same_file(found, &arriving->change->to->after)
                         : arriving->guess_end)))
        return arriving;
    *position = AT_HOME;
    return came_back ? leaving : NULL;
}

/* Returns the step that it located, if any. */
static struct step *survey_name(const struct undo_plan *plan, const struct slot *slot, int folder,
                                bool aside)
{
    const struct plan_slot *steps = &plan->slots[slot->id];
    AUTO_STATE struct state found = {0};
    enum position position = SET_ASIDE;

    if (aside ? !steps->leaving || steps->leaving == steps->arriving || !steps->arriving
              : !steps->leaving && !steps->arriving)
        return NULL;
    if (state_read(folder, aside ? aside_name(slot).text : slot->name, &found) < 0)
        return NULL;

    struct step *step = aside ? steps->arriving : owner_of(steps, &found, &position);
    if (!step || step->position != NOWHERE ||
        (aside && !state_same_file(&found, &slot->after) &&
         !(plan->resumed && state_same_type(&found, &slot->after))))
        return NULL;
    step->position = position;
    step->found = found;
    found = (struct state){0};
    return step;
}

static void survey(struct undo_plan *plan)
{
    const struct ledger *ledger = &plan->changes->journal.ledger;
    AUTO_FREE const struct item **queue =
        must_allocate(plan->changes->count + 1, sizeof(struct item *));
    size_t count = 1;

    for (size_t i = 0; i < plan->changes->count; i++) {
        plan->steps[i].position = NOWHERE;
        state_free(&plan->steps[i].found);
    }
    queue[0] = ledger->items[0];
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = path_in(plan, queue[i], ".");
        AUTO_REACH struct reach reach = REACH_EMPTY;

        if (!path || reach_parent(&reach, path, S_IXUSR) < 0)
            continue;
        for (const struct slot *slot = queue[i]->slots; slot; slot = slot->next) {
            for (int aside = 1; aside >= 0; aside--) {
                const struct step *step = survey_name(plan, slot, reach.fd, aside);

                if (step && item_is_folder(step->change->item) && state_is(&step->found, S_IFDIR))
                    queue[count++] = step->change->item;
            }
        }
    }
}

/* Whether what stands at the step's end is just what another step would put back there. */
static bool is_end_explained(const struct undo_plan *plan, const struct step *step)
{
    const struct step *other = plan->slots[step->change->to->id].leaving;

    if (!other || other->position != AT_HOME)
        return false;
    return change_is_folder(other->change)
               ? other->change->kind == CHANGE_RENAMED || plan->resumed
               : state_same(&other->found, &other->change->item->before);
}

static bool is_mislaid(const struct step *step)
{
    return step->change->kind == CHANGE_RENAMED && step->position == NOWHERE;
}

/* Returns whether that is a new guess. */
static bool guess_end(const struct undo_plan *plan, struct step *step)
{
    if (!is_mislaid(step) || step->guess_end)
        return false;

    AUTO_FREE char *end = plan_path(plan, step, AT_END);
    step->guess_end = end && !is_end_explained(plan, step);
    return step->guess_end;
}

/* An editor, or the undo of a later run, may have put a new inode in a renamed one's place. */
void plan_locate(struct undo_plan *plan)
{
    struct step *end = plan->steps + plan->changes->count;

    for (bool again = true; again;) {
        survey(plan);
        again = false;
        for (struct step *step = plan->steps; step < end; step++)
            again |= guess_end(plan, step);

        /* Only when no end is left to try, or a folder could be taken for the one it displaced. */
        bool exhausted = !again;
        for (struct step *step = plan->steps; exhausted && step < end; step++)
            if (is_mislaid(step) && change_is_folder(step->change) && !step->guess_home)
                again = step->guess_home = true;
    }
}
