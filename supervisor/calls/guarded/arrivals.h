/*
 * Versions that come to guarded paths ready-made: by a rename or link, as a symlink, inside a moved
 * folder, or as the folder that holds them turns into a git folder. They are gathered under the
 * names lock. If any has yet to be reviewed, the lock is let go and the call starts again.
 */
#pragma once

#include "supervisor/calls/guarded/landing.h"

struct arrival {
    struct proposal proposal;
    char *source; /* where the version is now, or NULL if that is no file */
    enum fate fate;
};

struct arrivals {
    struct call *call;
    struct author author;
    struct arrival *items;
    size_t count, bytes;
};

#define AUTO_ARRIVALS CLEANUP(arrivals_free)

struct arrivals arrivals_for(struct call *call);
void arrivals_free(struct arrivals *arrivals);

/* Takes the version. */
int arrivals_add(struct arrivals *arrivals, const char *path, const struct guarded *guarded,
                 struct version *version, const char *source);
/* All that the move brings under guard. With `from` and `to` the same, all that git would run. */
int arrivals_add_folder(struct arrivals *arrivals, const struct relocation *move);

/* 0 if each now has its fate, and none is refused. Unless `can_refuse`, settings are held too. */
int arrivals_review(struct arrivals *arrivals, bool can_refuse);
/* For a folder's, where they lie: each becomes a copy that the run has no hold on, or is held. */
int arrivals_secure(struct arrivals *arrivals);
/* Puts back what the held ones were to replace; or if the folder has not moved, themselves. */
void arrivals_conclude(struct arrivals *arrivals, bool moved);
