/*
 * Which of a repository's commits came from outside every run. A run can make any commit with any
 * date, and each command of an agent may be a run of its own, so "from before this run" would prove
 * nothing. Instead the refs are noted before a run first changes them, and again when it ends. What
 * they named before is trusted, unless an earlier run had left it there.
 *
 * A repository is named by the path of its git folder.
 */
#pragma once

#include "base/buffer.h"

struct trusted_commits *trusted_commits_create(void);

/* Before the run changes a ref. */
void trusted_commits_watch(struct trusted_commits *commits, const char *git_folder);
/* Before the run puts the folder together or moves it, after which its past vouches for nothing. */
void trusted_commits_distrust(struct trusted_commits *commits, const char *git_folder);
/* The run has cloned it. Nothing in a clone is guarded, so all its commits are trusted. */
void trusted_commits_note_clone(struct trusted_commits *commits, const char *git_folder);
/* Adds the marks that JOB_HISTORY takes. */
void trusted_commits_marks(struct trusted_commits *commits, const char *git_folder,
                           struct buffer *out);

/* When the run is over. */
void trusted_commits_finish(struct trusted_commits *commits);
