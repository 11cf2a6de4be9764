/*
 * A git folder is one unit. Its objects are never removed while it stays, since anything may have
 * come to refer to them, and nothing in it goes back to naming an object that is gone.
 */
#pragma once

#include "undo/plan.h"

struct repository {
    const struct item *folder;
    struct step *step; /* of that folder */
};

/* Once each step has been judged by itself, and before any is chosen. */
void repositories_find(struct undo_plan *plan);
/* Once steps have been chosen: holds back each repository that going back could damage. */
void repositories_judge(struct undo_plan *plan);

/* The slot with that name in a folder, which may be NULL; or NULL. */
const struct slot *repository_slot(const struct item *folder, const char *name);
/* A path in a git folder, less the "worktrees/NAME/" of what belongs to a linked work tree. */
const char *repository_own_name(const char *inner);
