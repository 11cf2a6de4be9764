/* What one step of an undo needs of the others. */
#include "base/memory.h"
#include "base/reach.h"
#include "undo/plan.h"
#include "undo/units.h"

/* The step for what stands where this one must put its own, or NULL. */
static struct step *in_the_way(const struct undo_plan *plan, const struct step *step)
{
    struct step *other = step->change->from ? plan->slots[step->change->from->id].arriving : NULL;

    return other && other != step && other->position == AT_END ? other : NULL;
}

/* The step for the folder that this one must put something in, if that is not there; or NULL. */
static struct step *missing_folder(const struct undo_plan *plan, const struct step *step)
{
    struct step *other = step->change->from ? plan->items[step->change->from->folder->id] : NULL;

    return other && (other->position == NOWHERE || !state_is(&other->found, S_IFDIR)) ? other
                                                                                      : NULL;
}

static bool must_be_emptied(const struct step *step)
{
    return step->change->kind == CHANGE_CREATED && change_is_folder(step->change);
}

struct choosing {
    struct step **queue;
    size_t count;
};

static void choose(struct choosing *choosing, struct step *step)
{
    if (!step || step->chosen)
        return;
    for (step = step->unit ? step->unit->steps : step; step; step = step->next_in_unit) {
        step->chosen = true;
        choosing->queue[choosing->count++] = step;
    }
}

void plan_choose(struct undo_plan *plan, char *const *paths)
{
    AUTO_FREE struct step **queue = must_allocate(plan->changes->count + 1, sizeof(struct step *));
    struct choosing choosing = {queue, 0};

    for (size_t i = 0; i < plan->changes->count; i++)
        if (change_is_within(plan->steps[i].change, paths))
            choose(&choosing, &plan->steps[i]);
    for (size_t i = 0; i < choosing.count; i++) {
        const struct step *step = queue[i];
        const struct item *item = step->change->item;

        if (step->outlook != STEP_DUE)
            continue;
        choose(&choosing, in_the_way(plan, step));
        choose(&choosing, missing_folder(plan, step));
        for (const struct slot *slot = must_be_emptied(step) && item ? item->slots : NULL; slot;
             slot = slot->next)
            choose(&choosing, plan->slots[slot->id].arriving);
    }
}

static bool will_be_taken(const struct step *step)
{
    return step->chosen && step->outlook == STEP_DUE;
}

static int count_entry(const struct sighting *sighting, void *context)
{
    (void)sighting;
    ++*(size_t *)context;
    return 0;
}

static bool will_be_empty(const struct undo_plan *plan, const struct step *step)
{
    const struct item *item = step->change->item;
    AUTO_FREE char *path = plan_path(plan, step, step->position);
    size_t entries = 0, going = 0;

    if (path)
        reach_walk(path, count_entry, &entries);
    for (const struct slot *slot = item ? item->slots : NULL; slot; slot = slot->next) {
        const struct step *inner = plan->slots[slot->id].arriving;

        going += inner && will_be_taken(inner);
    }
    return entries <= going;
}

static const char *hindrance(const struct undo_plan *plan, const struct step *step)
{
    const struct step *occupant = in_the_way(plan, step), *folder = missing_folder(plan, step);

    if (occupant && !will_be_taken(occupant))
        return "what the run put in its place is staying";
    if (folder && !will_be_taken(folder))
        return "its folder is not there";
    if (must_be_emptied(step) && !will_be_empty(plan, step))
        return "it holds files that are staying";
    return NULL;
}

static bool is_held_back(const struct step *step)
{
    return step_is_notable(step) && (step->outlook != STEP_DUE || step->change->loss);
}

/* Where nothing is left of a unit, what was saved of it is better than nothing. */
static bool is_all_gone(const struct unit *unit)
{
    const struct step *step = unit->steps;

    while (step && step->position == NOWHERE)
        step = step->next_in_unit;
    return !step;
}

/* Returns whether it held any back. */
static bool hold_units(const struct undo_plan *plan)
{
    bool any = false;

    for (struct unit *unit = plan->units; unit; unit = unit->next) {
        const struct step *step = unit->held ? NULL : unit->steps;

        while (step && !is_held_back(step))
            step = step->next_in_unit;
        if (step && !(plan->force && is_all_gone(unit))) {
            unit_hold(unit, NULL);
            any = true;
        }
    }
    return any;
}

/* Emptiness passes up the tree and a missing folder down it, so the sweeps go each way in turn. */
void plan_hold_back(struct undo_plan *plan)
{
    size_t count = plan->changes->count;

    for (bool again = true, upwards = true; again; upwards = !upwards) {
        again = hold_units(plan);
        for (size_t i = 0; i < count; i++) {
            struct step *step = &plan->steps[upwards ? count - 1 - i : i];
            const char *reason = will_be_taken(step) ? hindrance(plan, step) : NULL;

            if (reason) {
                step->outlook = STEP_CONFLICT;
                step->reason = reason;
                again = true;
            }
        }
    }
}
