/*
 * Tells the run's own changes from those that other programs make while it goes on. Each name that
 * the run changes is remembered as the run left it. If it is found otherwise, at the run's next
 * change to it or at the end, it is noted as shared, which is a conflict for an undo. A name that
 * the run had left as it found it is not shared, but stops being the run's.
 *
 * All of it needs the saver's mutex. With no outsiders_create(), the rest do nothing.
 */
#pragma once

#include "supervisor/snapshot/saver_parts.h"

struct outsiders *outsiders_create(struct saver *saver);

/* Once, for a process that is about to exit. `outsiders` may be NULL. */
void outsiders_abandon(const struct outsiders *outsiders);

/* The one or two places of a call, before any is claimed. They must last until its conclusion. */
void outsiders_begin(struct intent *intent, const struct resolved_path *from,
                     const struct resolved_path *to, bool moves);
/* Whether the path of a descriptor is sure, with no look, to be a name that its file still has. */
bool outsiders_know_name(const struct saver *saver, const struct resolved_path *resolved);
/* Before the slot is claimed. True if it is no longer the run's, and must be looked at again. */
bool outsiders_check_slot(struct saver *saver, struct intent *intent, struct slot *slot,
                          struct spot *spot);
/* After that: whether `status` is sure to be of a file that the run has made. */
bool outsiders_know_as_made(const struct slot *slot, const struct stat *status);
/* Before the file at the spot, in the scope or not, is changed, and before any content is saved. */
void outsiders_check_file(struct saver *saver, struct intent *intent, struct spot *spot,
                          bool content);
/* Once the item's content has been saved for that change. `item` may be NULL. */
void outsiders_check_copy(struct saver *saver, const struct intent *intent, struct spot *spot,
                          const struct item *item);
void outsiders_conclude(struct saver *saver, struct intent *intent, long result);
/* Whether another program is known to have written there, and not merely could have unseen. */
bool outsiders_had_a_hand(const struct slot *slot);

extern const struct journal_review outsiders_review;
