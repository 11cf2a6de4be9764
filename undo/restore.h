/* Carries out a plan. */
#pragma once

#include "supervisor/snapshot/saver.h"
#include "undo/plan.h"

/*
 * Takes every step that is chosen and due, telling `saver` of each change first, and leaves the
 * outcome in the step. Fails only if it could not begin.
 */
int restore(struct undo_plan *plan, struct saver *saver, struct error *error);
