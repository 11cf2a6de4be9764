/*
 * The repositories that the run has cloned, in which only git's own files are guarded. A clone can
 * hold anything, so it must not take the place of a folder that the user knows. The caller locks.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "supervisor/guarded/guarded.h"

struct clones {
    const char *workspace;
    struct map tops;
    struct map begun; /* for a process, the empty folder in which it last made a .git */
};

#define CLONES_EMPTY(workspace) \
    ((struct clones){(workspace), {.value_size = sizeof(bool)}, {.value_size = sizeof(char *)}})

void clones_free(struct clones *clones);

/* Whether the path lies inside one. */
bool clones_hold(const struct clones *clones, const char *path);
/* Whether the move puts what any run has cloned where a run has cleared something away. */
bool clones_would_replace(const struct clones *clones, const struct relocation *move);

/* The process is about to make a .git in the folder, which is not guarded. */
void clones_note_start(struct clones *clones, const char *top, pid_t pid);
/* It has given a repository a remote. Returns the top of its clone, for the caller to free. */
char *clones_note_remote(struct clones *clones, pid_t pid);
/* Something has left the folder. */
void clones_note_removal(const struct clones *clones, const char *folder);
/* Unless `stays_exempt`, a clone is guarded where it arrives. */
void clones_note_move(struct clones *clones, const struct relocation *move, bool stays_exempt);
