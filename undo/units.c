/* Groups of steps that are taken together or not at all. */
#include "undo/units.h"

#include "base/memory.h"

struct unit *unit_create(struct undo_plan *plan, char *path, bool is_folder, const char *binding)
{
    struct unit *unit = must_allocate(1, sizeof *unit);

    *unit = (struct unit){.is_folder = is_folder, .binding = binding, .next = plan->units};
    unit->path = path;
    plan->units = unit;
    return unit;
}

bool unit_add(struct unit *unit, struct step *step)
{
    if (!step || step->unit == unit)
        return false;
    for (struct step *next = step->unit ? take_pointer(&step->unit->steps) : step; (step = next);) {
        next = step->next_in_unit;
        step->unit = unit;
        step->next_in_unit = unit->steps;
        unit->steps = step;
    }
    return true;
}

bool unit_has_work(const struct unit *unit)
{
    for (const struct step *step = unit->steps; step; step = step->next_in_unit)
        if (step_is_notable(step))
            return true;
    return false;
}

bool unit_has_forced_step(const struct unit *unit)
{
    for (const struct step *step = unit->steps; step; step = step->next_in_unit)
        if (step->forced)
            return true;
    return false;
}

void unit_hold(struct unit *unit, char *hindrance)
{
    if (unit->held) {
        free(hindrance);
        return;
    }
    unit->held = true;
    unit->hindrance = hindrance;
    for (struct step *step = unit->steps; step; step = step->next_in_unit) {
        step->disturbed = false; /* so that even a folder's time stays */
        if (step->outlook != STEP_DUE)
            continue;
        step->outlook = step_is_listed(step) ? STEP_CONFLICT : STEP_DONE;
        step->reason = hindrance ?: unit->binding;
        step->follows = true;
        step->forced = false;
    }
}

void units_free(struct undo_plan *plan)
{
    for (struct unit *unit; (unit = plan->units); free(unit)) {
        plan->units = unit->next;
        free(unit->path);
        free(unit->hindrance);
    }
}
