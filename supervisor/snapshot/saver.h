/*
 * Saves what a change is about to destroy. What cannot be saved is noted as lost, unless the change
 * insists. Any thread may call it, as any user.
 */
#pragma once

#include "base/detour.h"
#include "rules/agent_state.h"
#include "supervisor/resolve/resolved_path.h"
#include "supervisor/snapshot/intent.h"
#include "supervisor/snapshot/options.h"
#include "undo/store/journal.h"

struct saver;

/* Touches no file until there is something to save. `run_folder` may be NULL. */
struct saver *saver_create(const char *run_folder, const char *workspace, struct saver_caps caps);
/* Has it tell the run's changes from those of other programs. It can then never be freed. */
void saver_track_outsiders(struct saver *saver);
/* Has it save nothing in the run's package caches. */
void saver_skip_caches(struct saver *saver, const struct caches *caches);
/* Has it mark the changes to that state, which may be NULL. */
void saver_mark_agent_state(struct saver *saver, const struct agent_state *state);
/* Takes the marks of undo/store/gaps.h. Their values are kept out of each private file's copy. */
void saver_withhold(struct saver *saver, struct buffer marks);
void saver_free(struct saver *saver);
/*
 * Before an undo's first change. It then saves in temp and cache folders too, and goes on in memory
 * if the journal cannot be written, so that the undo can still be taken back.
 */
void saver_serve_undo(struct saver *saver);
/* Whether the store has a hard link to the file. */
bool saver_holds_by_link(struct saver *saver, const struct stat *status);

/* Before a rename is even checked: if it fails, a copy and a removal may take its place. */
void saver_expect_move(struct saver *saver, const struct resolved_path *from,
                       const struct resolved_path *to);

/*
 * These two return 0; DETOUR_UNSAVED; -ECANCELED if the thread's pace has cut a copy short; or
 * DETOUR_AGAIN, which calls for saver_catch_up(). In any case saver_conclude() must follow.
 */

/* Before a name is made, or metadata is changed; or with `content`, a file's bytes. */
int saver_change(struct saver *saver, struct intent *intent, const struct resolved_path *resolved,
                 bool content);
/*
 * Before NOTE_REMOVE, NOTE_RENAME, NOTE_EXCHANGE or NOTE_LINK, with the names lock held alone until
 * the conclusion. A removal has no `to`.
 */
int saver_move(struct saver *saver, struct intent *intent, enum note_op op,
               const struct resolved_path *from, const struct resolved_path *to);
/*
 * With the names lock let go: makes the long copy that the change needs, or waits for it. Returns
 * DETOUR_AGAIN, as the change must then be told of afresh; or -ECANCELED.
 */
int saver_catch_up(struct saver *saver, struct intent *intent);
/*
 * The journal has the change as made, in case of a crash. If `result` is negative it is taken back,
 * since a run must not make a path its own by asking for what it may not do.
 */
void saver_conclude(struct saver *saver, struct intent *intent, long result);

/* Whether the change just told of is recorded, with the content of `doomed`, which may be NULL. */
bool saver_has_saved(struct saver *saver, const struct resolved_path *doomed);
/* Whether that outlasts this process: the journal is written, and any gaps can be filled again. */
bool saver_has_kept(struct saver *saver, const struct resolved_path *doomed);
/*
 * Ends all saving, and hands the journal over. Returns NULL, or why changes went unrecorded; that
 * stays the saver's.
 */
const char *saver_finish(struct saver *saver, struct journal *out);
