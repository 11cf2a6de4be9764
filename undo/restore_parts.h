/* Single changes to the tree, for restore.c. Each is made only once the saver has been told. */
#pragma once

#include "undo/restore.h"

struct restorer {
    struct undo_plan *plan;
    struct saver *saver;
    struct intent intent;
    int mark;      /* the store's UNDO_UNFINISHED */
    bool careful;  /* no change is to be made that could not be taken back */
    bool precious; /* the file at hand is not the run's, so that must hold even after this undo */
    bool private;  /* the run could not read it, so the undo's own patch must not show it */
};

/*
 * Notes which item is about to be neither as it was nor as it was left, or 0 for none. The next try
 * takes whatever it finds there for this one's work, so the note must last no longer than that.
 */
void restore_mark(const struct restorer *restorer, int64_t item);

/* The rest return 0 or a negative errno: -ENOBUFS where being careful stopped them. */

int restore_remove(struct restorer *restorer, const char *path);
/* Never replaces anything. */
int restore_move(struct restorer *restorer, const char *from, const char *to);
int restore_folder(struct restorer *restorer, const char *path);
/* Puts the item at `path` in one step, in place of any file there: anew, or as a link to `twin`. */
int restore_file(struct restorer *restorer, const struct slot *home, const char *path,
                 const char *twin);
/*
 * Gives the file its saved content, by putting a whole new file in its place. If it has other
 * names, or no file could be made just like it, it is written over, once there is room for that.
 */
int restore_content(struct restorer *restorer, const struct item *item, const char *path);
int restore_metadata(struct restorer *restorer, const struct state *wanted, const char *path,
                     bool times);
