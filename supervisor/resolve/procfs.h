/*
 * /proc, seen for a caller. The kernel shows the supervisor its own view and checks the
 * supervisor's rights, so "self" must be translated and outsiders kept private by hand.
 */
#pragma once

#include "supervisor/resolve/resolved_path.h"
#include "supervisor/tracee/thread.h"

/* The process in whose folder `path` lies, or 0; `*entry` is the rest, "" for the folder itself. */
pid_t procfs_owner(const char *path, const char **entry);
/* Whether `path` is an entry of the caller's own process, to which it always has access. */
bool procfs_is_own(const struct thread *thread, const char *path);
/*
 * Sets `foreign`, and returns it, if the caller must be kept from the object, whose `status` is
 * known and which lies on the same file system as `near`: an entry of an outsider, of a process
 * that has more rights, or of a /proc mounted elsewhere.
 */
bool procfs_keep_out(const struct thread *thread, struct resolved_path *resolved, int near);
/* If `path` is /proc/self or /proc/thread-self, adds the caller's target and returns true. */
bool procfs_read_self(const struct thread *thread, const char *path, struct buffer *target);
/* Sets `held`, and its two limits, by how the magic link is really open on the object. */
void procfs_note_holding(const char *link, struct resolved_path *resolved);
/* Whether a process that has more rights than the caller has the object open. This is slow. */
bool procfs_is_open_above(const struct thread *thread, int object);
/* Whether the object is on a procfs, wherever that is mounted. `near` is it, or its folder. */
bool procfs_holds(int near, const struct stat *status);
