/*
 * The disk space that an undo needs. An undo saves what it destroys, which frees nothing; so on a
 * full disk it lets go of what the run wrote, and moves old contents out of the store uncopied.
 */
#pragma once

#include "undo/plan.h"

/*
 * Settles the `keeping` of each step and the plan's ballast, and changes no file. Fails if the old
 * files would not fit even so.
 */
int room_plan(struct undo_plan *plan, struct error *error);
/* Says what that is going to let go of, if anything. */
void room_announce(const struct undo_plan *plan);
/* Frees enough of the store's disk for the undo's own log and journal. */
void room_make(const struct undo_plan *plan);
/* Before the first step: takes the room for all. Fails if that has gone since the plan. */
int room_take(const struct undo_plan *plan, struct error *error);
/* When the undo has ended, for good or ill: no file may stay both in the store and in the tree. */
void room_settle(const struct undo_plan *plan);
