/* What the files of outsiders.h share. */
#pragma once

#include "supervisor/snapshot/outsiders.h"
#include "supervisor/snapshot/tracker.h"

struct outsiders {
    struct saver *saver;
    struct tracker tracker;
    bool listening; /* a thread has been started */
    size_t calls;   /* that have been concluded */
};

/* Takes a use of `file`, which is NULL for a folder or for nothing. */
void outsiders_remember(struct outsiders *outsiders, struct slot *slot, mode_t type,
                        struct tracked *file);
/* Whether the slot holds the very thing that the run left there, changed or not. */
bool outsiders_recognize(const struct slot *slot, const struct state *found);
/*
 * Compares what is found at a slot, in `folder`, with what the run left, and notes the outcome.
 * True if the slot is no longer the run's.
 */
bool outsiders_compare(struct outsiders *outsiders, struct journal *journal, struct slot *slot,
                       const struct state *found, int folder);
void outsiders_note_shared(struct journal *journal, const struct slot *slot, const char *reason);

/* Settles some closed files if too many are watched, and has a thread see to the rest. */
void outsiders_keep_up(struct outsiders *outsiders);
