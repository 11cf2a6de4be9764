/*
 * Where a run's files have got to. A store holds only what its run destroyed, so how the run left a
 * file is in the file itself, or else in the store of the next run that changed it.
 */
#pragma once

#include "undo/store/changes.h"

/* What the run left at the end of one change. */
struct remnant {
    char *path;         /* where it is now; NULL if a later run removed it */
    struct state state; /* its size and time, as far as its content is still the run's */
    bool saved;         /* a later run has that content, and it is in `content` */
    struct buffer content;
    /* Of a folder that was renamed: by name within it, the mode of each file that later runs took
     * away from it, and 0 for each that they brought. */
    struct map moved;
};

struct remnants {
    struct remnant *all; /* one for each change; zeroed if it was not wanted */
    size_t count;
};

/* Follows each change for which `is_wanted` holds. No content is kept past `largest` bytes. */
void remnants_find(struct remnants *out, const struct changes *changes, size_t largest,
                   bool (*is_wanted)(const struct change *change, const void *context),
                   const void *context);
/* Opens the file if it still has the content that the run left; -ESTALE if not. */
int remnant_open(const struct remnant *remnant);
void remnants_free(struct remnants *remnants);
