/*
 * The supervisor's own changes to guarded files, which undo follows as it does the run's. The names
 * lock must be held alone. After DETOUR_AGAIN it has been let go, and nothing has changed.
 */
#pragma once

#include "supervisor/calls/call.h"
#include "supervisor/guarded/review.h"

/* On whose behalf, and with whose rights. */
struct author {
    struct gate *gate;
    struct thread *thread;
};

/* Keeps other runs away from the path, and from all beneath it, until the lock is let go. */
int landing_claim(const char *path);
/* For a path that no call has named: whether the rules let the run write it, with nobody asked. */
int landing_permit(const struct author *author, const char *path);
/* Puts a new file in the path's place, so that no descriptor or other name of the run's leads to
 * it. */
int landing_put(const struct author *author, const char *path, const struct version *version);
/* The same for a file that the supervisor has made, as `name` in `folder`. */
int landing_adopt(const struct author *author, int folder, const char *name, const char *path);
int landing_remove(const struct author *author, const char *path);

/* Lands the proposal or holds it. If it is held and the run had removed the old file, that is put
 * back. */
int landing_settle(const struct author *author, const struct proposal *proposal, enum fate fate);
