/* The steps of an undo, for people and as JSON. */
#pragma once

#include "undo/plan.h"
#include "undo/store/show_change.h"

enum shown {
    SHOW_ALL,
    SHOW_OBSTACLES, /* what cannot be undone, or not in full */
    SHOW_FAILURES,
};

/* Gives `print` a line for each step, or one for all the steps that a unit holds back. */
void show_plan(const struct undo_plan *plan, enum shown shown,
               void (*print)(const char *line, void *context), void *context);

/* Adds one object. */
void show_step_json(struct buffer *out, const struct step *step);
