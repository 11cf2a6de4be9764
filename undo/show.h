/* Changes and the steps that undo them, for people and as JSON. */
#pragma once

#include "undo/plan.h"

/* From "./" if it is in the workspace, and safe for a terminal. */
void show_path(struct buffer *out, const struct changes *changes, const char *path);

/* Adds one line, with its newline. */
void show_change(struct buffer *out, const struct changes *changes, const struct change *change);

enum shown {
    SHOW_ALL,
    SHOW_OBSTACLES, /* what cannot be undone, or not in full */
    SHOW_FAILURES,
};

/* Gives `print` a line for each step, or one for all the steps that a unit holds back. */
void show_plan(const struct undo_plan *plan, enum shown shown,
               void (*print)(const char *line, void *context), void *context);

/* Each adds one object. */
void show_change_json(struct buffer *out, const struct change *change);
void show_step_json(struct buffer *out, const struct step *step);
