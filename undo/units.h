/* Files that make sense only together, and so go back together or not at all. */
#pragma once

#include "undo/plan.h"

struct unit {
    struct step *steps; /* linked by `next_in_unit`; NULL once another unit has taken them */
    char *path;         /* that it is known by */
    bool is_folder;
    const char *binding; /* why its steps need each other */
    char *hindrance;     /* why all of it stays, though no one step is to blame; or NULL */
    bool held;
    struct unit *next; /* in the plan */
};

/* Takes `path`. */
struct unit *unit_create(struct undo_plan *plan, char *path, bool is_folder, const char *binding);
/* Adds the step, which may be NULL, and all of any unit that it is in. False if it was there. */
bool unit_add(struct unit *unit, struct step *step);
/* Whether it has a step that is chosen, and shown, and not done. */
bool unit_has_work(const struct unit *unit);
bool unit_has_forced_step(const struct unit *unit);
/* Holds back each of its steps. Takes `hindrance`, which is NULL if one of them is the cause. */
void unit_hold(struct unit *unit, char *hindrance);
void units_free(struct undo_plan *plan);
